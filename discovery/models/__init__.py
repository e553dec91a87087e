from discovery.models.hunts import Candidate, Fix, Hunt, Target, Variant, default_variants
from discovery.models.work import Action, Hunter, Status, Step, Vote

__all__ = [
    "Action",
    "Candidate",
    "Fix",
    "Hunt",
    "Hunter",
    "Status",
    "Step",
    "Target",
    "Variant",
    "Vote",
    "default_variants",
]
