"""The whole model: a yes or no for each label, its calibration, and the support that gives depth."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from inference.core.arrays import arrays_of, part_from
from inference.core.data import SHOWN_NEIGHBOURS, K, unit
from inference.core.folds import folds
from inference.core.outcomes import Outcomes, summarise
from inference.core.search import Index, fit_centroids
from inference.multilabel.core.calibration import FEWEST, Calibration, rare_labels
from inference.multilabel.core.yes_no import UNKNOWN, YesNo

FILE_NAME = "tagger.npz"
JUDGED_CELLS = 20_000_000


class Sample(NamedTuple):
    ids: np.ndarray
    vectors: np.ndarray
    answers: np.ndarray


class Verdicts(NamedTuple):
    """The first three are [documents, labels]."""

    chance: np.ndarray  # of a yes
    is_open: np.ndarray
    depth: np.ndarray
    distance: np.ndarray  # [documents], to the nearest support document
    neighbours: np.ndarray  # [documents, SHOWN_NEIGHBOURS] support ids, -1 if none


@dataclass(frozen=True)
class Support:
    centre: np.ndarray
    ids: np.ndarray
    keys: np.ndarray
    centroids: np.ndarray
    backs: np.ndarray  # [documents, labels]: the answer where the model has it right, else UNKNOWN


class Tagger:
    def __init__(self, model: YesNo, calibration: Calibration, support: Support) -> None:
        self.model, self.calibration, self.support = model, calibration, support
        self.index = Index(support.keys, support.centroids)

    @classmethod
    def fit(cls, support: Sample, held_out: Sample, rng: np.random.Generator) -> "Tagger":
        centre = support.vectors.mean(axis=0, dtype=np.float32)
        keys = unit(support.vectors, centre)
        model = YesNo.fit(keys, support.answers)
        calibration = Calibration.fit(model.logits(unit(held_out.vectors, centre)), held_out.answers)
        right = (calibration.chances(model.logits(keys)) > 0.5) == support.answers
        backs = np.where(right, support.answers, UNKNOWN).astype(np.int8)
        return cls(model, calibration, Support(centre, support.ids, keys, fit_centroids(keys, rng), backs))

    def save(self, folder: Path) -> None:
        arrays = arrays_of(self.model) | arrays_of(self.calibration) | arrays_of(self.support)
        np.savez(folder / FILE_NAME, **arrays)

    @classmethod
    def load(cls, folder: Path) -> "Tagger":
        with (folder / FILE_NAME).open("rb") as file, np.load(file) as arrays:
            return cls(*(part_from(kind, arrays) for kind in (YesNo, Calibration, Support)))

    def predict(self, vectors: np.ndarray, ids: np.ndarray) -> Verdicts:
        """`ids` keeps a support document from being its own neighbour."""
        keys = unit(vectors, self.support.centre)
        logits = self.model.logits(keys)
        chance = self.calibration.chances(logits)
        distances, rows = self.index.search(keys, K + 1)
        others = np.argsort(self.support.ids[rows] == ids[:, None], axis=1, kind="stable")[:, :K]
        distances, rows = np.take_along_axis(distances, others, 1), np.take_along_axis(rows, others, 1)
        is_other = (rows >= 0) & (self.support.ids[rows] != ids[:, None])
        depth, unbroken = np.zeros(chance.shape, np.uint8), np.ones(chance.shape, bool)
        for rank in range(K):
            unbroken &= is_other[:, rank, None] & (self.support.backs[rows[:, rank]] == (chance > 0.5))
            depth += unbroken
        neighbours = np.where(is_other, self.support.ids[rows], -1)[:, :SHOWN_NEIGHBOURS]
        return Verdicts(chance, self.calibration.is_open(logits), depth, distances[:, 0], neighbours)

    def judge(self, held_out: Sample) -> dict[str, Any]:
        """The Model page's summary. Class 0 is no, and class n a yes for label n - 1.

        Each document's chances and sets come from a calibration on the other folds.
        """
        labels = held_out.answers.shape[1]
        ids, vectors, answers = (part[: max(1, JUDGED_CELLS // labels**2)] for part in held_out)
        logits, verdicts = self.model.logits(unit(vectors, self.support.centre)), self.predict(vectors, ids)
        chance, is_open = np.zeros(answers.shape), np.zeros(answers.shape, bool)
        for own in folds(np.arange(len(ids))):
            calibration = Calibration.fit(logits[~own], answers[~own])
            chance[own], is_open[own] = calibration.chances(logits[own]), calibration.is_open(logits[own])
        known = answers != UNKNOWN
        document, label = np.nonzero(known)
        chance, is_open = chance[known], is_open[known]
        yes, sets = chance > 0.5, np.zeros((len(label), labels + 1), bool)
        sets[:, 0], sets[np.arange(len(label)), label + 1] = ~yes | is_open, yes | is_open
        outcomes = Outcomes(
            answers[known] * (label + 1),
            yes * (label + 1),
            np.maximum(chance, 1 - chance),
            sets,
            verdicts.depth[known],
            verdicts.distance[document],
            document,
        )
        pooled = (np.flatnonzero(rare_labels(held_out.answers == 1)) + 1).tolist()
        return summarise(outcomes, 0, pooled, FEWEST)
