"""What a hunt's findings are worth."""

from collections.abc import Mapping

import numpy as np

COSTS = {"identify": 0.02, "reject": 0.02, "modify": 0.20}


def utility(action: str, found_error: bool, costs: Mapping[str, float] = COSTS) -> float:
    """1 for an error found, less the action's cost (Vandenhof 2019)."""
    return float(found_error) - costs[action]


def rate_interval(
    totals: np.ndarray, counts: np.ndarray, rng: np.random.Generator
) -> tuple[float, float] | None:
    """A 95% bootstrap interval for Σ totals / Σ counts, or None for fewer than five people.

    People are resampled and not their steps, because one person's steps are alike.
    """
    if len(totals) < 5:
        return None
    people = rng.integers(len(totals), size=(2000, len(totals)))
    low, high = np.quantile(totals[people].sum(axis=1) / counts[people].sum(axis=1), [0.025, 0.975])
    return float(low), float(high)
