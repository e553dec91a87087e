"""Predicting with a cascade: each document is answered by the first stage that is sure enough of it."""

from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

from corpus import storage
from corpus.formats import Record
from corpus.models import Project, Task
from inference.calibration.cascades import cascade_of
from inference.calibration.core.calibrator import Calibrator
from inference.calibration.models import Cascade
from inference.calibration.scoring import outside_scores
from inference.calibration.stages import Stage, stages_of
from inference.core.arrays import UNREADABLE
from inference.kinds import load_kind
from inference.lines import Entry, Line, prediction_lines
from inference.presenting import guesses
from jobs.errors import Refusal

BATCH = 2000


def predict_with_cascade(project: Project, records: Iterable[Record], explain: bool) -> Iterator[Line]:
    if cascade := cascade_of(project):
        return Runner(cascade).lines(records, explain)
    raise Refusal(f"{project.name} has no cascade yet. Build one on its Cascade page, or with `cascade`.")


def calibrator_path(stage: Stage) -> Path:
    return stage.path.with_suffix(".calibrator.npz")


class Runner:
    def __init__(self, cascade: Cascade) -> None:
        self.cascade, self.model = cascade, cascade.last_stage
        storage.fetch(cascade.folder)
        self.stages = stages_of(cascade.stages, self.model)

    def lines(self, records: Iterable[Record], explain: bool = False) -> Iterator[Line]:
        """The usual lines, each with the `stage` that answered."""
        return prediction_lines(Task.DOCUMENTS, records, partial(self._entries, explain), BATCH)

    def _entries(self, explain: bool, batch: list[Record]) -> list[Entry]:
        waiting, entries = dict(enumerate(batch)), dict[int, Entry]()
        quick = zip(self.cascade.stages, self.stages, self.cascade.thresholds, strict=True)
        for name, stage, threshold in quick:
            if threshold is not None and waiting:
                for place, entry in self._sure_entries(stage, threshold, waiting).items():
                    entries[place] = entry | {"stage": name}
                    del waiting[place]
        slow = load_kind(self.model.kind).predict(self.model, list(waiting.values()), explain)
        entries |= {place: line | {"stage": "model"} for place, line in zip(waiting, slow, strict=True)}
        return [entries[place] for place in range(len(batch))]

    def _sure_entries(self, stage: Stage, threshold: float, waiting: dict[int, Record]) -> dict[int, Entry]:
        try:
            opinion, calibrator = stage.read(list(waiting.values())), Calibrator.load(calibrator_path(stage))
        except UNREADABLE as error:
            raise Refusal("The cascade's files cannot be read. Build it again.") from error
        sure = np.flatnonzero(opinion.score >= threshold)
        scores = outside_scores(calibrator, self.model.codes, opinion.take(sure))
        places = np.array(list(waiting))[sure].tolist()
        return dict(zip(places, guesses(scores, range(len(sure)), stage.scheme), strict=True))
