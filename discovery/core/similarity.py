"""How alike two candidates are."""

import numpy as np


def unit_length(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)


def closeness(vectors: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Each unit vector's cosine with the nearest of `others`, and at least 0."""
    return (vectors @ others.T).max(axis=1, initial=0.0)


def highest(scores: np.ndarray, count: int) -> np.ndarray:
    """Indices of the `count` highest scores, in no order."""
    return np.argpartition(scores, -count)[-count:] if len(scores) > count else np.arange(len(scores))
