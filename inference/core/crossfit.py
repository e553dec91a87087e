"""Judging a model on its calibration sample, without judging thresholds on the rows that set them."""

from typing import Any

import numpy as np

from inference.core.admit import ALPHA, KAPPA, Admit
from inference.core.confidence import Confidence, Guesses
from inference.core.data import Labelled, Task
from inference.core.outcomes import Outcomes, summarise
from inference.core.predictor import FITTED_CELLS, Predictor, sample_sentences
from inference.core.sets import VennAdmit

FOLDS = 5
MOST_ROWS = 100_000


def judge(predictor: Predictor, calibration: Labelled, rng: np.random.Generator) -> dict[str, Any]:
    """The summary that is stored with a model. Only the blend's three weights have seen the judged rows."""
    task = predictor.task
    sample = calibration.take(
        sample_sentences(calibration.encoded, min(MOST_ROWS, FITTED_CELLS // task.n_labels), rng)
    )
    outcomes = cross_fitted(task, predictor.guess(sample.encoded), sample.labels, sample.encoded.lengths)
    return summarise(outcomes, task.background, predictor.pooled_labels) | {"aim": 1 - ALPHA, "kappa": KAPPA}


def cross_fitted(task: Task, guesses: Guesses, truth: np.ndarray, lengths: np.ndarray) -> Outcomes:
    """Each sentence's sets and probabilities come from a calibration on the other folds' sentences."""
    sentence = np.repeat(np.arange(len(lengths)), lengths)
    probability, sets = np.zeros(len(truth)), np.zeros(guesses.probabilities.shape, dtype=bool)
    for fold in range(min(FOLDS, len(lengths))):
        judged = sentence % FOLDS == fold
        rest, own = _rows(guesses, ~judged), _rows(guesses, judged)
        admit = Admit.fit(rest, truth[~judged])
        sets[judged] = VennAdmit.fit(admit, rest, truth[~judged]).sets(admit, own)
        probability[judged] = Confidence.fit(task, rest, truth[~judged]).chances(task, own)[0]
    return Outcomes(truth, guesses.label, probability, sets, guesses.depth, guesses.distance, sentence)


def _rows(guesses: Guesses, chosen: np.ndarray) -> Guesses:
    return Guesses(**{name: column[chosen] for name, column in vars(guesses).items()})
