"""Venn-ADMIT sets (Schmaltz and Rasooly 2022): ADMIT sets, widened where their own record is poor."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from inference.core.admit import KAPPA, PARTITIONS, Admit, label_groups, merged_cells
from inference.core.confidence import Guesses
from inference.core.data import ALPHA
from inference.core.singletons import fit_floors, fit_least_depth, sureness

SIZE_EDGES = [2, 3, 5, 9]  # set sizes 1, 2, 3-4, 5-8 and more


@dataclass(frozen=True)
class VennAdmit:
    """Singletons are tightened before the Venn step and checked again after it.

    The Venn step keeps or widens a whole category, so on loose singletons it would also lose the sure ones.
    """

    least_depth: np.ndarray  # that a singleton must have
    first_floors: np.ndarray  # [labels] the log-odds that a singleton must exceed
    categories: np.ndarray  # sorted keys of the categories that have κ rows
    category_extras: np.ndarray  # how many labels each of them must add
    pooled_extras: np.ndarray  # [set sizes, PARTITIONS] the same for every other row
    last_floors: np.ndarray
    farthest: np.ndarray  # the largest calibration distance

    @classmethod
    def fit(cls, admit: Admit, guesses: Guesses, truth: np.ndarray) -> "VennAdmit":
        n_labels, groups = guesses.probabilities.shape[1], label_groups(admit.pooled)
        least_depth = np.array(fit_least_depth(guesses, truth, admit.sets(guesses).sum(axis=1) == 1, groups))
        sure = sureness(guesses, least_depth)

        def floors_for(sets: np.ndarray) -> np.ndarray:
            alone = sets.sum(axis=1) == 1
            return fit_floors(sure[alone], guesses.label[alone], truth[alone], groups)

        first_floors = floors_for(admit.sets(guesses))
        sets = _tightened(admit.sets(guesses), guesses, sure, first_floors)
        partition = admit.partition(guesses)
        needed = _extras_needed(guesses, sets, truth)

        keys = _category_keys(guesses, sets, partition)
        categories, counts = np.unique(keys, return_counts=True)
        categories = categories[counts >= KAPPA]
        category_extras = np.array([_extras(needed[keys == key], n_labels) for key in categories], np.int64)

        size = np.digitize(sets.sum(axis=1), SIZE_EDGES)
        pooled_extras = np.zeros((len(SIZE_EDGES) + 1, PARTITIONS), dtype=np.int64)
        for sizes in merged_cells(np.bincount(size, minlength=len(pooled_extras))):
            members = np.isin(size, sizes)
            for cells in merged_cells(np.bincount(partition[members], minlength=PARTITIONS)):
                sample = needed[members & np.isin(partition, cells)]
                pooled_extras[np.ix_(sizes, cells)] = _extras(sample, n_labels)

        farthest = np.array(guesses.distance.max(initial=0))
        unchecked = cls(
            least_depth, first_floors, categories, category_extras, pooled_extras, first_floors, farthest
        )
        return replace(unchecked, last_floors=floors_for(unchecked.sets(admit, guesses)))

    def sets(self, admit: Admit, guesses: Guesses) -> np.ndarray:
        sure, partition = sureness(guesses, self.least_depth), admit.partition(guesses)
        sets = _tightened(admit.sets(guesses), guesses, sure, self.first_floors)
        extras = self.pooled_extras[np.digitize(sets.sum(axis=1), SIZE_EDGES), partition]
        keys = _category_keys(guesses, sets, partition)
        known = np.isin(keys, self.categories)
        extras[known] = self.category_extras[np.searchsorted(self.categories, keys[known])]
        sets = _tightened(_widened(sets, guesses, extras), guesses, sure, self.last_floors)
        sets[guesses.distance > self.farthest] = True
        return sets


def fit_sets(guesses: Guesses, truth: np.ndarray) -> tuple[Admit, VennAdmit]:
    admit = Admit.fit(guesses, truth)
    return admit, VennAdmit.fit(admit, guesses, truth)


def cross_fitted_sets(guesses: Guesses, truth: np.ndarray, folds: Iterable[np.ndarray]) -> np.ndarray:
    """Each fold's sets, from a calibration on the others."""
    sets = np.zeros(guesses.probabilities.shape, dtype=bool)
    for own in folds:
        admit, venn = fit_sets(guesses.take(~own), truth[~own])
        sets[own] = venn.sets(admit, guesses.take(own))
    return sets


def _tightened(sets: np.ndarray, guesses: Guesses, sure: np.ndarray, floors: np.ndarray) -> np.ndarray:
    """Add the runner-up to each singleton that is not sure enough."""
    unsure = (sets.sum(axis=1) == 1) & (sure <= floors[guesses.label])
    return _widened(sets, guesses, unsure.astype(np.int64))


def _widened(sets: np.ndarray, guesses: Guesses, extras: np.ndarray) -> np.ndarray:
    """Add to each set, in place, that many of the likeliest labels outside it."""
    rows = np.flatnonzero(extras)
    outside = np.where(sets[rows], -1, guesses.probabilities[rows])
    last = sets.shape[1] - np.minimum(extras[rows], sets.shape[1])
    sets[rows] |= outside >= np.sort(outside, axis=1)[np.arange(len(rows)), last][:, None]
    return sets


def _extras_needed(guesses: Guesses, sets: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """How many more labels, likeliest first, each set needs before it holds the truth."""
    rows = np.arange(len(truth))
    ahead = ~sets & (guesses.probabilities > guesses.probabilities[rows, truth][:, None])
    return np.where(sets[rows, truth], 0, ahead.sum(axis=1) + 1)


def _extras(needed: np.ndarray, n_labels: int) -> int:
    """The fewest extra labels for which the Venn lower probability, covered / (|T| + 1), reaches 1 − α."""
    covered = math.ceil((1 - ALPHA) * (len(needed) + 1))
    return int(np.sort(needed)[covered - 1]) if covered <= len(needed) else n_labels


def _category_keys(guesses: Guesses, sets: np.ndarray, partition: np.ndarray) -> np.ndarray:
    """A 64-bit hash of each row's partition, guess and set. The fixed odd multiplier is 2^64 / φ."""
    keys = (guesses.label * PARTITIONS + partition).astype(np.uint64)
    for byte in np.packbits(sets, axis=1).T:
        keys = keys * np.uint64(0x9E3779B97F4A7C15) + byte
    return keys.view(np.int64)
