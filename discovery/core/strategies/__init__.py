"""Ways to choose the next candidate. They keep no state and need only numpy, so a web request can call them.

index = STRATEGIES[name].choose(pool, history, rng)  # None when nothing is left
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from discovery.core.pool import History, Pool
from discovery.core.strategies import bandits, baselines, contextual, coverage


@dataclass(frozen=True)
class Strategy:
    pick: Callable[[Pool, History, np.ndarray, np.random.Generator], int]
    summary: str
    # Whether a confirmed edit counts as an error found. Otherwise it shows that its original was right.
    rewards_edits: bool = False

    def choose(self, pool: Pool, history: History, rng: np.random.Generator) -> int | None:
        """The index of a candidate that is neither handed out nor unavailable, or None if there is none."""
        available = history.available(pool)
        return self.pick(pool, history, available, rng) if len(available) else None


DEFAULT_STRATEGY = "contextual"

# The database stores these names.
STRATEGIES = {
    "contextual": Strategy(
        contextual.pick, "Learns what the errors look like, and looks for different ones."
    ),
    "rules": Strategy(
        bandits.pick_by_rule, "Favours the rules that have turned up errors.", rewards_edits=True
    ),
    "uub": Strategy(
        bandits.pick_by_partition, "Favours the groups of similar items that have turned up errors."
    ),
    "coverage": Strategy(coverage.pick, "Looks for likely errors far from those already found."),
    "least-confident": Strategy(baselines.pick_least_confident, "Starts where the model is least sure."),
    "random": Strategy(baselines.pick_random, "Picks at random, which shows how common the errors are."),
}
