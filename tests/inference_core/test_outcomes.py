"""The figures behind the Model screen."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import binomtest

from inference.arrays import FOLDS, Encoded, LabelSpace, starts_of, unit
from inference.calibration.outcomes import estimate
from inference.kinds.memory.predictor import cross_fitted_outcomes
from inference.kinds.memory.reference import Reference
from tests.inference_core.test_calibration import simulated


def test_independent_rows_get_the_wilson_interval():
    expected = binomtest(70, 80).proportion_ci(method="wilson")
    interval = estimate(np.arange(80) < 70, np.arange(80))
    assert (interval["low"], interval["high"]) == pytest.approx(tuple(expected), abs=1e-4)


def test_intervals_hold_when_mistakes_come_a_sentence_at_a_time():
    rng = np.random.default_rng(0)

    def held(sentence):
        intervals = [estimate(np.repeat(rng.random(100) < 0.9, 8), sentence) for _ in range(500)]
        return np.mean([interval["low"] <= 0.9 <= interval["high"] for interval in intervals])

    assert 0.92 < held(np.repeat(np.arange(100), 8)) < 0.98
    assert held(np.arange(800)) < 0.7


def kept(guesses, truth, lengths):
    keys = unit(np.random.default_rng(0).normal(size=(len(truth), 8)))
    sentences = Encoded(keys, starts_of(lengths), np.arange(len(lengths)))
    return Reference.of(guesses, truth, keys, sentences, lengths * 0, np.zeros((len(lengths), 1)))


def test_no_row_is_judged_by_a_calibration_that_saw_its_label():
    task, lengths = LabelSpace("words", 3, None), np.full(500, 4)
    guesses, truth = simulated(np.random.default_rng(0), 2000, 3, spread=4)
    before = cross_fitted_outcomes(task, kept(guesses, truth, lengths))
    fold = before.sentence % FOLDS == 0
    after = cross_fitted_outcomes(task, kept(guesses, np.where(fold, (truth + 1) % 3, truth), lengths))
    assert (before.sets == after.sets)[fold].all() and (before.probability == after.probability)[fold].all()
    assert (before.sets != after.sets)[~fold].any()


def test_probability_bins_hold_every_row_once_and_none_is_thin():
    rng = np.random.default_rng(0)
    outcomes = cross_fitted_outcomes(
        LabelSpace("documents", 3, None), kept(*simulated(rng, 200, 3, spread=2), np.ones(200, int))
    )
    bins = replace(outcomes, probability=rng.random(200) ** 0.2).probability_bins()
    assert len(bins) > 2 and (np.sum(bins, axis=0) == 1).all() and min(map(np.sum, bins)) >= 30
