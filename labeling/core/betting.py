"""The audit's sequential test, by betting against "the mean of x is above m".

Wealth is the mean over the bets λ of Π(1 + λ(m − x)/(1 − m)). While the claim is false it is a
supermartingale, so by Ville's inequality it ever reaches 1/p with probability at most p.
"""

import hashlib
from collections.abc import Mapping, Sequence
from enum import Enum
from itertools import count

import numpy as np

from labeling.core.claims import Test

MAX_DRAWS = 2000
CHECK_EVERY = 200
# Draws that wait for a second person delay giving up by this many draws at most.
PATIENCE = 100
SKIPPED = 1.0
BET_SPREAD = (0.5, 0.8, 1.1, 1.4)
LARGEST_BET = 0.98


class Verdict(Enum):
    OPEN = "open"
    PASSED = "passed"
    FAILED = "failed"


def threshold(attempt: int, delta: float) -> float:
    """Attempt k may err with probability δ/2^k, so all attempts together err with at most δ."""
    return 2**attempt / delta


def draw(seed: str, sizes: Sequence[int] | np.ndarray, draws: int = MAX_DRAWS) -> np.ndarray:
    """Uniform words, with replacement, as their sentences' positions. Anyone can repeat a hash."""
    ends = np.cumsum(sizes)
    hashes = (hashlib.sha256(f"{seed}:{number}".encode()).digest() for number in range(draws))
    return np.searchsorted(ends, [int.from_bytes(digest) % int(ends[-1]) for digest in hashes], side="right")


def unbroken_run(answered: Mapping[int, Sequence[float]], tests: int) -> np.ndarray:
    """[draws, tests] up to the first unanswered one. Hard sentences take longest, so later ones wait."""
    length = next(number for number in count() if number not in answered)
    return np.array([answered[number] for number in range(length)]).reshape(length, tests)


def log_wealth(values: np.ndarray, limit: float, bets: Sequence[float]) -> np.ndarray:
    """After each draw."""
    paths = np.log1p(np.outer((limit - values) / (1 - limit), bets)).cumsum(axis=0)
    return np.logaddexp.reduce(paths, axis=1) - np.log(len(bets))


def evidence(test: Test, values: np.ndarray, alpha: float, needed: float) -> float:
    """How far the test has come, on a log scale: it has passed at 1."""
    if test.holds_anyway(alpha):
        return 1.0
    return float(log_wealth(values, test.limit(alpha), test.bets).max(initial=0) / np.log(needed))


def judge(tests: Sequence[Test], values: np.ndarray, alpha: float, needed: float, final: int) -> Verdict:
    """`values` is the unbroken run. The first `final` draws in it can no longer improve."""
    unpassed = [i for i, test in enumerate(tests) if evidence(test, values[:, i], alpha, needed) < 1]
    if not unpassed:
        return Verdict.PASSED
    checked = CHECK_EVERY * (max(final, len(values) - PATIENCE) // CHECK_EVERY)
    hopeless = checked and any(values[:checked, i].mean() >= tests[i].limit(alpha) for i in unpassed)
    return Verdict.FAILED if hopeless or len(values) >= MAX_DRAWS else Verdict.OPEN


def lower_bound(test: Test, counts: np.ndarray, sizes: np.ndarray, alpha: float, needed: float) -> float:
    """The highest level, in steps of 0.1%, that these draws prove. Levels are tried in a fixed order.

    `counts` is [3, draws]; a size of 0 marks a skipped draw.
    """
    proved = alpha
    for tighter in np.arange(round(alpha * 1000) - 1, 0, -1) / 1000:
        values = np.where(sizes > 0, test.value(counts, np.maximum(sizes, 1), tighter), SKIPPED)
        if evidence(test, values, tighter, needed) < 1:
            break
        proved = float(tighter)
    return 1 - proved


def best_bet(error: np.ndarray, allowed: np.ndarray, jump: float) -> tuple[np.ndarray, np.ndarray]:
    """The bet under which wealth grows fastest, and that growth per draw.

    It pictures x as `jump` for a faulty sentence and 0 otherwise, with mean `error` and limit `allowed`.
    """
    allowed = np.clip(allowed, 1e-9, 0.999)
    faulty = np.clip(error / jump, 0, 1)
    gain, loss = allowed / (1 - allowed), np.maximum(jump - allowed, 1e-9) / (1 - allowed)
    bet = np.clip(((1 - faulty) * gain - faulty * loss) / (gain * loss), 0.02, LARGEST_BET)
    return bet, (1 - faulty) * np.log1p(bet * gain) + faulty * np.log1p(-bet * loss)


def bets_around(bet: float) -> tuple[float, ...]:
    """Fixed before the draws, so a poor guess costs draws and never validity."""
    return tuple(round(min(bet * factor, LARGEST_BET), 4) for factor in BET_SPREAD)
