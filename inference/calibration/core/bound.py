"""What a cascade or a guard promises: a rate of harm of at most ξ, with probability 1 − δ."""

import math

from jobs.errors import Refusal

XI, DELTA = 0.02, 0.01
LEAST_SHARE, MOST_SHARE = 1e-4, 0.5


def check_bound(xi: float, delta: float) -> None:
    if not (LEAST_SHARE <= xi <= MOST_SHARE and LEAST_SHARE <= delta <= MOST_SHARE):
        raise Refusal(f"xi and delta are shares from {LEAST_SHARE:g} to {MOST_SHARE:g}, such as 0.02.")


def fewest_trials(xi: float = XI, delta: float = DELTA) -> int:
    """How many trials without a failure show a rate of at most ξ."""
    return math.ceil(math.log(delta) / math.log1p(-xi))
