"""Ways to choose the next candidate. They keep no state and need only numpy, so a web request can call them.

index = STRATEGIES[name].choose(pool, history, rng)  # None when nothing is left
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from discovery.core import contextual
from discovery.core.measures import utility
from discovery.core.pool import CandidateOutcome, History, Pool, closeness, highest
from discovery.core.rules import NO_RULE

# Coverage's exact gain compares every pair of candidates. Beyond these sizes it is estimated.
FINALISTS = 1000
WITNESSES = 1000


DEFAULT_STRATEGY = "contextual"


def pick_by_rule(pool: Pool, history: History, available: np.ndarray, rng: np.random.Generator) -> int:
    """Thompson sampling: draw from Beta(1 + errors, 1 + non-errors) for each rule (Vandenhof 2019).

    Many errors lie outside every rule, so those candidates have an arm for each of their partitions.
    """
    arm_of = np.where(pool.rule == NO_RULE, pool.rule.max() + 1 + pool.partition, pool.rule)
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
    rewards = np.where(
        history.outcomes == CandidateOutcome.ERROR, utility("identify", True), utility("reject", False)
    )
    means, totals = np.zeros(len(left)), np.zeros(len(left))
    for arm in np.flatnonzero(left):
        pulls = np.flatnonzero(pulled == arm)
        weights = left[arm] / (left[arm] + np.arange(len(pulls), 0, -1))
        is_settled = history.outcomes[pulls] != CandidateOutcome.PENDING
        totals[arm] = weights.sum()
        if is_settled.any():
            means[arm] = np.average(rewards[pulls][is_settled], weights=weights[is_settled])
    log_time = np.log(max(totals.sum(), 1.0))
    return np.where(totals > 0, means + np.sqrt(2 * log_time / np.maximum(totals, 1e-12)), np.inf)


def _counts(arm_of: np.ndarray, *selections: np.ndarray) -> list[np.ndarray]:
    return [np.bincount(arm_of[selection], minlength=arm_of.max() + 1) for selection in selections]


def pick_random(pool: Pool, history: History, available: np.ndarray, rng: np.random.Generator) -> int:
    return int(rng.choice(available))


def pick_least_confident(
    pool: Pool, history: History, available: np.ndarray, rng: np.random.Generator
) -> int:
    # Imported confidences are often rounded, and the order of the file should not break the ties.
    confidence = pool.confidence[available]
    return int(rng.choice(available[confidence == confidence.min()]))


def pick_by_coverage(pool: Pool, history: History, available: np.ndarray, rng: np.random.Generator) -> int:
    """Greedy search for findings that stand for as much of the pool as possible (Bansal and Weld 2018).

    The largest P(error) × gain in Σₓ confidence(x) · max over findings of similarity(x, finding).
    """
    chance = error_chance(pool, history)[available]
    finalists = highest(chance, FINALISTS)
    witnesses = rng.choice(len(pool), min(WITNESSES, len(pool)), replace=False)
    vectors = pool.embedding[witnesses]
    covered = closeness(vectors, pool.embedding[history.errors])
    similarity = pool.embedding[available[finalists]] @ vectors.T
    weights = pool.confidence[witnesses].astype(np.float32)
    similarity -= covered
    gain = np.maximum(similarity, 0, out=similarity) @ weights
    return int(available[finalists[(chance[finalists] * gain).argmax()]])


def error_chance(pool: Pool, history: History) -> np.ndarray:
    """The error rate seen in the candidate's partition, with 1 − confidence as one prior observation."""
    arms = pool.partition.max() + 1
    errors = np.bincount(pool.partition[history.errors], minlength=arms)
    settled = np.bincount(pool.partition[history.settled], minlength=arms)
    return (errors[pool.partition] + 1 - pool.confidence) / (settled[pool.partition] + 1)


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


# The database stores these names.
STRATEGIES = {
    "contextual": Strategy(
        contextual.pick, "Learns what the errors look like, and looks for different ones."
    ),
    "rules": Strategy(pick_by_rule, "Favours the rules that have turned up errors.", rewards_edits=True),
    "uub": Strategy(pick_by_partition, "Favours the groups of similar items that have turned up errors."),
    "coverage": Strategy(pick_by_coverage, "Looks for likely errors far from those already found."),
    "least-confident": Strategy(pick_least_confident, "Starts where the model is least sure."),
    "random": Strategy(pick_random, "Picks at random, which shows how common the errors are."),
}
