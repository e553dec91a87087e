"""Bounds that hold with probability 1 − δ over the sample (Park et al. 2021)."""

from collections.abc import Sequence

import numpy as np
from scipy.special import bdtr, betaincinv

DELTA = 0.05


def pac_intervals(counts: Sequence[Sequence[float]], delta: float = DELTA) -> np.ndarray:
    """[bins, 2]: a Clopper-Pearson interval at δ/B for each bin's (rows, right), so that all hold together.

    An empty bin gives [0, 1].
    """
    rows, right = np.array(counts, dtype=np.float64).T
    wrong, tail = rows - right, delta / len(rows) / 2
    low = np.where(right > 0, betaincinv(np.maximum(right, 1e-9), wrong + 1, tail), 0)
    high = np.where(wrong > 0, betaincinv(right + 1, np.maximum(wrong, 1e-9), 1 - tail), 1)
    return np.column_stack([low, high])


def most_failures(trials: int, xi: float, delta: float) -> int:
    """The largest count of failures that still shows a rate of at most ξ. −1 if even none would not."""
    return int((bdtr(np.arange(trials + 1), trials, xi) <= delta).sum()) - 1
