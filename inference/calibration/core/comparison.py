"""Choosing a method on one half of the held-out sentences, and judging all of them on the other."""

from typing import Any

import numpy as np

from inference.calibration.core.measures import measure
from inference.calibration.core.methods import METHODS
from inference.calibration.core.names import FEWEST_SENTENCES
from inference.calibration.core.opinion import Opinion
from inference.core.folds import shuffled_folds


def usual_method(opinion: Opinion) -> str:
    return "platt" if opinion.own is None else "built-in"


def cross_fitted(name: str, opinion: Opinion, truth: np.ndarray, sentence: np.ndarray) -> np.ndarray:
    """Each row's probability from the method as fitted on the other folds."""
    method, probability = METHODS[name], np.zeros(len(truth))
    for own in shuffled_folds(sentence):
        probability[own] = method.apply(method.fit(opinion.take(~own), truth[~own]), opinion.take(own))
    return probability


def choose(opinion: Opinion, truth: np.ndarray, sentence: np.ndarray) -> str:
    """The lowest Brier score among the methods that beat the usual one by more than a standard error."""
    right, index = opinion.label == truth, np.unique(sentence, return_inverse=True)[1]
    losses = {
        name: np.bincount(index, (cross_fitted(name, opinion, truth, sentence) - right) ** 2)
        for name, method in METHODS.items()
        if method.applies(opinion)
    }
    usual = usual_method(opinion)
    gains = {name: losses[usual] - loss for name, loss in losses.items()}
    better = [name for name, gain in gains.items() if gain.mean() > gain.std() / np.sqrt(len(gain))]
    return max(better, key=lambda name: gains[name].mean(), default=usual)


def compare(opinion: Opinion, truth: np.ndarray, sentence: np.ndarray) -> dict[str, Any] | None:
    """The best method and every method's figures, as JSON. None if there are too few sentences to tell."""
    if len(np.unique(sentence)) < FEWEST_SENTENCES:
        return None
    choosing, judging = shuffled_folds(sentence, 2)
    first, second = opinion.take(choosing), opinion.take(judging)
    right = second.label == truth[judging]
    return {
        "best": choose(first, truth[choosing], sentence[choosing]),
        "chosen_on": int(choosing.sum()),
        "judged_on": int(judging.sum()),
        "methods": {
            name: measure(method.apply(method.fit(first, truth[choosing]), second), right)
            for name, method in METHODS.items()
            if method.applies(opinion)
        },
    }
