"""The papers' bandits, whose arms are groups of candidates."""

import numpy as np

from discovery.core.measures import utility
from discovery.core.pool import History, Outcome, Pool
from discovery.core.rules import NO_RULE


def pick_by_rule(pool: Pool, history: History, available: np.ndarray, rng: np.random.Generator) -> int:
    """Thompson sampling: draw from Beta(1 + errors, 1 + non-errors) for each rule (Vandenhof 2019).

    The candidates outside every rule are one more arm.
    """
    arm_of = pool.rule - NO_RULE
    errors, settled, left = _counts(arm_of, history.errors, history.settled, available)
    draws = rng.beta(1 + errors, 1 + settled - errors)
    arm = np.where(left > 0, draws, -1).argmax()
    return int(rng.choice(available[arm_of[available] == arm]))


def pick_by_partition(pool: Pool, history: History, available: np.ndarray, rng: np.random.Generator) -> int:
    """Try each partition once, then the one with the largest `upper_bounds` (Lakkaraju et al. 2017)."""
    (left,) = _counts(pool.partition, available)
    bounds = np.where(left > 0, upper_bounds(pool.partition, history, left), -np.inf)
    arm = rng.choice(np.flatnonzero(bounds == bounds.max()))
    return int(rng.choice(available[pool.partition[available] == arm]))


def upper_bounds(arm_of: np.ndarray, history: History, left: np.ndarray) -> np.ndarray:
    """ū + √(2 ln t / N) for each arm, with each past pull weighted by the arm's size now over its size then.

    N is an arm's total weight and t the sum of all N. A pending pull counts towards N, or one arm would be
    pulled until its first vote came in, but not towards ū.
    """
    pulled = arm_of[history.items]
    rewards = np.where(history.outcomes == Outcome.ERROR, utility("identify", True), utility("reject", False))
    means, totals = np.zeros(len(left)), np.zeros(len(left))
    for arm in np.flatnonzero(left):
        pulls = np.flatnonzero(pulled == arm)
        weights = left[arm] / (left[arm] + np.arange(len(pulls), 0, -1))
        is_settled = history.outcomes[pulls] != Outcome.PENDING
        totals[arm] = weights.sum()
        if is_settled.any():
            means[arm] = np.average(rewards[pulls][is_settled], weights=weights[is_settled])
    log_time = np.log(max(totals.sum(), 1.0))
    return np.where(totals > 0, means + np.sqrt(2 * log_time / np.maximum(totals, 1e-12)), np.inf)


def _counts(arm_of: np.ndarray, *selections: np.ndarray) -> list[np.ndarray]:
    return [np.bincount(arm_of[selection], minlength=arm_of.max() + 1) for selection in selections]
