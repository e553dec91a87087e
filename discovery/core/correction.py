"""A neighbour layer over a model that we cannot change: doubt what lies nearer to a finding than usual."""

import math

import numpy as np

from discovery.core.similarity import closeness, unit_length

DOUBTED_SHARE = 0.05


def margins(vectors: np.ndarray, errors: np.ndarray, rights: np.ndarray) -> np.ndarray:
    """The cosine with the nearest finding, less that with the nearest item that was checked and right."""
    vectors, errors, rights = (unit_length(part.astype(np.float32)) for part in (vectors, errors, rights))
    return closeness(vectors, errors) - closeness(vectors, rights)


def cutoff(ordinary_margins: np.ndarray, share: float = DOUBTED_SHARE) -> float | None:
    """The margin that a new ordinary candidate exceeds with probability at most `share`.

    It is the ⌈(n + 1)(1 − share)⌉-th smallest of n, as in split conformal prediction. None if n is too few.
    """
    rank = math.ceil((len(ordinary_margins) + 1) * (1 - share))
    return max(float(np.sort(ordinary_margins)[rank - 1]), 0.0) if rank <= len(ordinary_margins) else None
