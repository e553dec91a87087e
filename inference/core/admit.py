"""ADMIT sets (Schmaltz and Rasooly 2022): a conformal threshold for each label in each partition."""

from dataclasses import dataclass

import numpy as np

from inference.core.confidence import Guesses
from inference.core.data import ALPHA, K

KAPPA = 100  # the fewest calibration rows that an estimate may rest on
PARTITIONS = 6


@dataclass(frozen=True)
class Admit:
    band_edge: np.ndarray  # the median calibration distance
    pooled: np.ndarray  # [labels] whether the label is too rare for thresholds of its own
    thresholds: np.ndarray  # [PARTITIONS, labels]

    @classmethod
    def fit(cls, guesses: Guesses, truth: np.ndarray) -> "Admit":
        """Each threshold is the ⌊α(n + 1)⌋-th smallest probability that n rows gave to their true label.

        Rare labels share one set of thresholds. If even their pool is small, they stay in every set.
        """
        n_labels = guesses.probabilities.shape[1]
        band_edge = np.array(np.median(guesses.distance) if len(truth) else 0.0)
        partition = _partition(guesses, band_edge)
        scores = guesses.probabilities[np.arange(len(truth)), truth]
        pooled = np.bincount(truth, minlength=n_labels) < KAPPA
        groups = label_groups(pooled)
        thresholds = np.zeros((PARTITIONS, n_labels))
        for group in np.unique(groups):
            members = groups[truth] == group
            for cells in merged_cells(np.bincount(partition[members], minlength=PARTITIONS)):
                sample = np.sort(scores[members & np.isin(partition, cells)])
                if len(sample) >= KAPPA:
                    thresholds[np.ix_(cells, groups == group)] = sample[int(ALPHA * (len(sample) + 1)) - 1]
        return cls(band_edge, pooled, thresholds)

    def partition(self, guesses: Guesses) -> np.ndarray:
        return _partition(guesses, self.band_edge)

    def sets(self, guesses: Guesses) -> np.ndarray:
        sets = guesses.probabilities >= self.thresholds[self.partition(guesses)]
        sets[np.arange(len(sets)), guesses.label] = True
        return sets


def label_groups(pooled: np.ndarray) -> np.ndarray:
    """For each label its own index, or one index past the last label for all the pooled ones."""
    return np.where(pooled, len(pooled), np.arange(len(pooled)))


def merged_cells(counts: np.ndarray) -> list[list[int]]:
    """Runs of neighbouring cells with at least κ rows each, or one run of them all.

    Runs never overlap. A small cell that borrowed a large one's threshold would be under-covered.
    """
    runs: list[list[int]] = [[]]
    for cell in range(len(counts)):
        if counts[runs[-1]].sum() >= KAPPA and counts[cell:].sum() >= KAPPA:
            runs.append([])
        runs[-1].append(cell)
    return runs


def _partition(guesses: Guesses, band_edge: np.ndarray) -> np.ndarray:
    """From 0 (depth 0, far) to 5 (depth K, near)."""
    return 2 * np.digitize(guesses.depth, [1, K]) + (guesses.distance <= band_edge)
