"""Which earlier items to ask about again, when a label has been added."""

import numpy as np

NEAREST = 3
# Asking stops when the head of the list holds this many that keep their labels, and one more for two hits.
PATIENCE = 5


def closeness(vectors: np.ndarray, examples: np.ndarray) -> np.ndarray:
    """Each row's mean cosine with its nearest examples. Both have unit length."""
    return np.sort(vectors @ examples.T, axis=1)[:, -NEAREST:].mean(axis=1)


def next_to_ask(is_hit: np.ndarray, is_answered: np.ndarray) -> np.ndarray:
    """Positions in a list that has the likeliest first. The waves grow with the hits."""
    head = (~is_hit).cumsum() <= PATIENCE + is_hit.sum() // 2
    return np.flatnonzero(head & ~is_answered)
