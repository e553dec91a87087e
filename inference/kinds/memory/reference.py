"""The calibration sample as a model keeps it, so that its sets can be fitted to the text in hand."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from inference.arrays import ALPHA, Encoded, arrays_of, folds, part_from
from inference.calibration.confidence import Guesses
from inference.calibration.sets import (
    KAPPA,
    Admit,
    Localiser,
    VennAdmit,
    fit_sets,
    folds_for_sets,
    is_refuted,
)
from inference.calibration.shift import caution_for
from inference.kinds.memory.support import nearest_elsewhere
from inference.kinds.search import Index, fit_centroids

NO_FILE = -1
LATEST_FILES = 8  # whose own checks are tried for new text


class Placed(NamedTuple):
    """Some rows' guesses, with what the second KNN needs to find their neighbours."""

    guesses: Guesses
    keys: np.ndarray
    sentence: np.ndarray  # the id of each row's sentence


class Basis(NamedTuple):
    """What sets are fitted on: one file's checks or the whole sample, for α divided by `caution`."""

    file: int = NO_FILE
    caution: float = 1.0


@dataclass(frozen=True)
class Reference:
    probabilities: np.ndarray  # a row for each word
    label: np.ndarray
    depth: np.ndarray
    distance: np.ndarray
    truth: np.ndarray
    keys: np.ndarray
    ids: np.ndarray  # a row for each sentence, from here on
    lengths: np.ndarray
    files: np.ndarray
    sketches: np.ndarray

    @classmethod
    def of(
        cls,
        guesses: Guesses,
        truth: np.ndarray,
        keys: np.ndarray,
        encoded: Encoded,
        files: np.ndarray,
        sketches: np.ndarray,
    ) -> "Reference":
        said = guesses.probabilities.astype(np.float32), guesses.label, guesses.depth, guesses.distance
        return cls(*said, truth, keys.astype(np.float16), encoded.ids, encoded.lengths, files, sketches)

    @cached_property
    def placed(self) -> Placed:
        guesses = Guesses(self.probabilities.astype(np.float64), self.label, self.depth, self.distance)
        return Placed(guesses, self.keys.astype(np.float32), np.repeat(self.ids, self.lengths))

    def take(self, sentences: np.ndarray) -> "Reference":
        rows = np.repeat(sentences, self.lengths)
        by_word = self.probabilities, self.label, self.depth, self.distance, self.truth, self.keys
        by_sentence = self.ids, self.lengths, self.files, self.sketches
        return Reference(*(one[rows] for one in by_word), *(one[sentences] for one in by_sentence))

    def localiser(self, placed: Placed) -> Localiser | None:
        def nearest(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            found = nearest_elsewhere(
                self._index, self.placed.sentence, placed.keys[rows], placed.sentence[rows]
            )
            return found.rows, found.weights

        return nearest if len(self.truth) else None

    def fit_sets(self, caution: float = 1.0) -> "SetMaker":
        admit, venn = fit_sets(self.placed.guesses, self.truth, ALPHA / caution, self.localiser(self.placed))
        return SetMaker(admit, venn, self, caution > 1)

    def cross_fitted_sets(self) -> np.ndarray:
        """Each fold's sets, from a calibration on the others."""
        sets = np.zeros(self.probabilities.shape, dtype=bool)
        for own in folds(np.arange(len(self.ids)), folds_for_sets(len(self.truth))):
            sets[np.repeat(own, self.lengths)] = self.take(~own).fit_sets().make(self.take(own).placed)
        return sets

    def basis_for(self, sketches: np.ndarray) -> Basis:
        """Text unlike the sample needs caution, unless it is like a file that has checks of its own."""
        whole = Basis(caution=caution_for(self.sketches, sketches))
        if whole.caution == 1:
            return whole
        files = [file for file in np.unique(self.files).tolist() if self._rows_of(file) >= KAPPA]
        owns = [
            Basis(file, caution_for(self.sketches[self.files == file], sketches))
            for file in files[-LATEST_FILES:]
        ]
        own = min(reversed(owns), key=lambda basis: basis.caution, default=whole)
        if own.caution >= whole.caution:
            return whole
        # A few checks can refute the cautious sets long before they can make smaller ones.
        checked = self.take(self.files == own.file)
        cautious, direct = (self.set_maker(basis).make(checked.placed) for basis in (whole, own))
        is_better = direct.sum() <= cautious.sum() or is_refuted(cautious, checked.label, checked.truth)
        return own if is_better else whole

    def set_maker(self, basis: Basis) -> "SetMaker":
        if basis not in self._set_makers:
            sample = self if basis.file == NO_FILE else self.take(self.files == basis.file)
            self._set_makers[basis] = sample.fit_sets(basis.caution)
        return self._set_makers[basis]

    @cached_property
    def _set_makers(self) -> dict[Basis, "SetMaker"]:
        return {}

    def _rows_of(self, file: int) -> int:
        return 0 if file == NO_FILE else int(self.lengths[self.files == file].sum())

    @cached_property
    def _index(self) -> Index:
        keys = self.placed.keys
        return Index(keys, fit_centroids(keys, np.random.default_rng(0)))


@dataclass(frozen=True)
class SetMaker:
    admit: Admit
    venn: VennAdmit
    reference: Reference | None  # a model of format 1 kept none
    is_widened: bool = False

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> "SetMaker":
        reference = part_from(Reference, arrays, "reference.") if "reference.ids" in arrays else None
        return cls(part_from(Admit, arrays, "admit."), part_from(VennAdmit, arrays, "venn."), reference)

    def arrays(self) -> dict[str, np.ndarray]:
        kept = arrays_of(self.reference, "reference.") if self.reference else {}
        return arrays_of(self.admit, "admit.") | arrays_of(self.venn, "venn.") | kept

    def make(self, placed: Placed) -> np.ndarray:
        return self.venn.sets(
            self.admit, placed.guesses, self.reference.localiser(placed) if self.reference else None
        )
