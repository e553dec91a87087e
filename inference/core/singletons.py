"""Ours: how sure a guess must be before its set may hold it alone."""

import numpy as np
from scipy.special import betaincinv

from inference.core.admit import ALPHA

BOUND_CONFIDENCE = 0.8


def fit_floors(log_odds: np.ndarray, guess: np.ndarray, truth: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """For each label, the log-odds that a singleton must exceed. The rows are calibration singletons.

    Floors rise until, for every label or pool, a one-sided Clopper-Pearson bound reaches 1 − α on the share
    right both among the singletons predicted as it and among those that truly are it. Each step drops the
    least sure of the mistakes that hold a bound down.
    """
    n_groups = len(groups) + 1
    right, guess_group, truth_group = guess == truth, groups[guess], groups[truth]
    floors = np.full(n_groups, -np.inf)
    while True:
        kept = log_odds > floors[guess_group]
        hits = np.bincount(guess_group[kept & right], minlength=n_groups)
        mistakes = kept & ~right
        hopeless = ~_passes(hits, np.zeros_like(hits)) & (floors < np.inf)
        if hopeless.any():  # too few to pass even with no mistake
            floors[hopeless] = np.inf
            continue
        fails_by_guess = ~_passes(hits, np.bincount(guess_group[mistakes], minlength=n_groups))
        fails_by_truth = ~_passes(hits, np.bincount(truth_group[mistakes], minlength=n_groups))
        offenders = np.flatnonzero(mistakes & (fails_by_guess[guess_group] | fails_by_truth[truth_group]))
        if not len(offenders):
            return floors[groups]
        least_sure = offenders[log_odds[offenders].argmin()]
        floors[guess_group[least_sure]] = log_odds[least_sure]


def _passes(hits: np.ndarray, misses: np.ndarray) -> np.ndarray:
    lower = betaincinv(np.maximum(hits, 1), misses + 1, 1 - BOUND_CONFIDENCE)
    return (hits > 0) & (lower >= 1 - ALPHA)
