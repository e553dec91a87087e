"""Ours: how sure a guess must be before its set may hold it alone."""

import numpy as np
from scipy.special import betaincinv

from inference.core.confidence import Guesses
from inference.core.data import ALPHA, K

BOUND_CONFIDENCE = 0.8
LEAST_DEPTHS = (0, 1, 5, 10, K)


def sureness(guesses: Guesses, least_depth: int | np.ndarray) -> np.ndarray:
    """The guess's log-odds, or −∞ where too few neighbours back it."""
    return np.where(guesses.depth >= least_depth, guesses.log_odds(), -np.inf)


def fit_least_depth(guesses: Guesses, truth: np.ndarray, alone: np.ndarray, groups: np.ndarray) -> int:
    """The depth to ask of a singleton: the one whose floors keep the most of the `alone` rows.

    A floor drops only the least sure guesses, so a few very sure and shallow mistakes can sink a label.
    """

    def kept(depth: int) -> int:
        scores, guess = sureness(guesses, depth)[alone], guesses.label[alone]
        return int((scores > fit_floors(scores, guess, truth[alone], groups)[guess]).sum())

    return max(LEAST_DEPTHS, key=kept)


def fit_floors(log_odds: np.ndarray, guess: np.ndarray, truth: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """For each label, the log-odds that a singleton must exceed. The rows are calibration singletons.

    Floors rise until, for every label or pool, a one-sided Clopper-Pearson bound reaches 1 − α on the share
    right both among the singletons predicted as it and among those that truly are it. Each step drops the
    least sure of the mistakes that hold a bound down.
    """
    n_groups = len(groups) + 1
    wrong = guess != truth
    ranked = {group: np.sort(log_odds[~wrong & (groups[guess] == group)]) for group in np.unique(groups)}
    log_odds, guess_group, truth_group = log_odds[wrong], groups[guess[wrong]], groups[truth[wrong]]
    floors, hits = np.full(n_groups, -np.inf), np.zeros(n_groups, dtype=np.int64)
    while True:
        for group, right in ranked.items():
            hits[group] = len(right) - np.searchsorted(right, floors[group], side="right")
        mistakes = log_odds > floors[guess_group]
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
