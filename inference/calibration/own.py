"""Other calibrators for the project's own memory model. This imports torch."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from corpus import storage
from corpus.models import Project
from inference.calibration.core.comparison import cross_fitted
from inference.calibration.core.methods import METHODS
from inference.calibration.core.opinion import Opinion
from inference.calibration.core.recalibrated import Recalibrated, opinion_of, read_recalibration
from inference.calibration.models import calibration_of
from inference.calibration.scoring import FITTED_CELLS, FITTED_ROWS
from inference.core.bins import bin_counts
from inference.core.layer import Layer
from inference.core.outcomes import Outcomes
from inference.core.predictor import Predictor
from inference.core.training import train_layer
from inference.examples import Examples
from inference.models import current_model
from inference.tuned_encoders import is_same_encoder
from jobs.errors import Refusal
from jobs.progress import Progress

OTHER_MEMBERS = 3


def recalibrate(
    project: Project, predictor: Predictor, examples: Examples, trained: bool, progress: Progress
) -> tuple[Predictor, dict[str, Any]]:
    """The predictor with the project's method, and what that changes in the model's summary."""
    method = calibration_of(project).own_method
    if method == "built-in" or not len(examples.calibration.labels):
        return predictor, {}
    members = []
    if method == "ensemble":
        members = _last_members(project, predictor, examples)
        if trained or not members:
            members = train_members(project, examples, progress, members)
    opinion, truth, sentence = held_out_opinion(predictor, members, examples, [method])
    assert opinion.own
    no_sets = np.ones((len(truth), opinion.n_labels), dtype=bool)
    probability = cross_fitted(method, opinion, truth, sentence)
    outcomes = Outcomes(
        truth, opinion.label, probability, no_sets, opinion.own.depth, opinion.own.distance, sentence
    )
    fitted = METHODS[method].fit(opinion, truth)
    return Recalibrated.of(predictor, method, fitted, members), {
        "method": method,
        "reliability": [outcomes.tally(rows) for rows in outcomes.probability_bins()],
        "bins": bin_counts(METHODS[method].apply(fitted, opinion), outcomes.right, sentence),
    }


def held_out_opinion(
    predictor: Predictor, members: Sequence[Layer], examples: Examples, methods: Collection[str]
) -> tuple[Opinion, np.ndarray, np.ndarray]:
    """The opinion of the calibration sample, its true labels, and each row's sentence."""
    rows = min(FITTED_ROWS, FITTED_CELLS // examples.task.n_labels)
    sample = examples.calibration.sample(rows, np.random.default_rng(0))
    own, lengths = predictor.guess(sample.encoded), sample.encoded.lengths
    opinion = opinion_of(predictor.layer, members, sample.encoded, own.label, methods)
    return replace(opinion, own=own), sample.labels, np.repeat(np.arange(len(lengths)), lengths)


def train_members(
    project: Project, examples: Examples, progress: Progress, previous: Sequence[Layer] = ()
) -> list[Layer]:
    """The same training from other seeds."""
    return [
        train_layer(
            examples.task,
            examples.support,
            examples.flagged,
            np.random.default_rng([project.seed, len(examples.support.labels), index + 1]),
            previous[index] if previous else None,
            partial(progress, f"Training {index + 1} of {OTHER_MEMBERS} more models for the ensemble"),
        )
        for index in range(OTHER_MEMBERS)
    ]


def _last_members(project: Project, predictor: Predictor, examples: Examples) -> list[Layer]:
    last = current_model(project)
    if last and last.codes == examples.codes and is_same_encoder(last.encoder, examples.encoder):
        with suppress(Refusal):
            return read_recalibration(storage.fetch(last.folder), predictor.task, predictor.layer.width)[2]
    return []
