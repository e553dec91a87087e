"""Parting a sample, so that no row is judged by something that was fitted to it."""

from collections.abc import Iterator

import numpy as np

FOLDS = 5


def folds(numbers: np.ndarray, count: int = FOLDS) -> Iterator[np.ndarray]:
    """A mask for each fold. Rows are dealt out by their numbers, so those that share one stay together."""
    fold = numbers % count
    return (fold == number for number in np.unique(fold))


def shuffled_folds(numbers: np.ndarray, count: int = FOLDS) -> Iterator[np.ndarray]:
    """The same, at random but always alike."""
    distinct, index = np.unique(numbers, return_inverse=True)
    return folds(np.random.default_rng(count).permutation(len(distinct))[index], count)
