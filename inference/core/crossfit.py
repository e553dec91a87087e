"""Judging a model on its calibration sample, without judging thresholds on the rows that set them."""

from typing import Any

import numpy as np

from inference.core.admit import KAPPA
from inference.core.confidence import Confidence, Guesses
from inference.core.data import Labelled, Task
from inference.core.folds import folds
from inference.core.outcomes import Outcomes, summarise
from inference.core.predictor import FITTED_CELLS, Predictor
from inference.core.sets import cross_fitted_sets

MOST_ROWS = 100_000


def judge(predictor: Predictor, calibration: Labelled, rng: np.random.Generator) -> dict[str, Any]:
    """The summary that is stored with a model. Only the blend's three weights have seen the judged rows."""
    task = predictor.task
    sample = calibration.sample(min(MOST_ROWS, FITTED_CELLS // task.n_labels), rng)
    outcomes = cross_fitted(task, predictor.guess(sample.encoded), sample.labels, sample.encoded.lengths)
    return summarise(outcomes, task.background, predictor.pooled_labels, KAPPA)


def cross_fitted(task: Task, guesses: Guesses, truth: np.ndarray, lengths: np.ndarray) -> Outcomes:
    """Each sentence's sets and probabilities come from a calibration on the other folds' sentences."""
    sentence = np.repeat(np.arange(len(lengths)), lengths)
    probability, sets = np.zeros(len(truth)), cross_fitted_sets(guesses, truth, folds(sentence))
    for own in folds(sentence):
        confidence = Confidence.fit(task, guesses.take(~own), truth[~own])
        probability[own] = confidence.chances(task, guesses.take(own))[0]
    return Outcomes(truth, guesses.label, probability, sets, guesses.depth, guesses.distance, sentence)
