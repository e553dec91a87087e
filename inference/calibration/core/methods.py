"""The ways to turn a model's opinion into the chance that its guess is right.

Each fits one array of numbers, so that it can be stored without pickling.
"""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy.optimize import isotonic_regression, minimize_scalar
from scipy.special import expit, log_softmax, logit

from inference.calibration.core.opinion import Opinion
from inference.core.bins import bin_counts, bin_of
from inference.core.confidence import Confidence
from inference.core.data import Task
from inference.core.logistic import fit_platt

PLATT_PRIOR, PLATT_SPREAD = np.array([1.0, 0.0]), np.array([0.5, 2.0])
VENN_EDGES = np.arange(-6, 12, 0.2)  # in log-odds
# A step function would leave the queue no order within a step, so the score breaks its ties.
TIE_BREAK = 1e-3


class Method(Protocol):
    def applies(self, opinion: Opinion) -> bool: ...

    def fit(self, opinion: Opinion, truth: np.ndarray) -> np.ndarray: ...

    def apply(self, fitted: np.ndarray, opinion: Opinion) -> np.ndarray: ...


class Softmax:
    """The score as it stands."""

    def applies(self, opinion: Opinion) -> bool:
        return True

    def fit(self, opinion: Opinion, truth: np.ndarray) -> np.ndarray:
        return np.zeros(0)

    def apply(self, fitted: np.ndarray, opinion: Opinion) -> np.ndarray:
        return opinion.score


@dataclass(frozen=True)
class Temperature:
    """softmax(log p / T), with the T of least log loss (Guo et al. 2017)."""

    source: str

    def applies(self, opinion: Opinion) -> bool:
        return self.source in opinion.spreads

    def fit(self, opinion: Opinion, truth: np.ndarray) -> np.ndarray:
        return np.array([best_temperature(self._logits(opinion), truth)])

    def apply(self, fitted: np.ndarray, opinion: Opinion) -> np.ndarray:
        scaled = log_softmax(self._logits(opinion) / fitted[0], axis=1)
        return np.exp(scaled[np.arange(len(scaled)), opinion.label])

    def _logits(self, opinion: Opinion) -> np.ndarray:
        return np.log(opinion.spreads[self.source].astype(np.float64) + 1e-12)


class Platt(Softmax):
    """σ(a · logit(score) + b) (Platt 1999). A prior at a = 1, b = 0 steadies it on a few labels."""

    def fit(self, opinion: Opinion, truth: np.ndarray) -> np.ndarray:
        return fit_platt(_log_odds(opinion), opinion.label == truth, PLATT_PRIOR, PLATT_SPREAD)

    def apply(self, fitted: np.ndarray, opinion: Opinion) -> np.ndarray:
        return expit(fitted[0] * _log_odds(opinion) + fitted[1])


class Histogram(Softmax):
    """The share right in the score's bin (Zadrozny and Elkan 2001). The score counts as one more row."""

    def fit(self, opinion: Opinion, truth: np.ndarray) -> np.ndarray:
        return np.array(bin_counts(opinion.score, opinion.label == truth))

    def apply(self, fitted: np.ndarray, opinion: Opinion) -> np.ndarray:
        rows, right = fitted[bin_of(opinion.score)].T
        return (right + opinion.score) / (rows + 1)


class Venn(Softmax):
    """Venn-Abers (Vovk and Petej 2014): isotonic regression with the row added as wrong, then as right.

    That gives p0 ≤ p1, which are merged as p1 / (1 − p0 + p1). Scores are first rounded to a fixed grid.
    """

    def fit(self, opinion: Opinion, truth: np.ndarray) -> np.ndarray:
        cell, cells = np.digitize(_log_odds(opinion), VENN_EDGES), len(VENN_EDGES) + 1
        rows, right = np.bincount(cell, minlength=cells), np.bincount(cell, opinion.label == truth, cells)
        pairs = np.zeros((cells, 2))
        for own in range(cells):
            added = np.arange(cells) == own
            filled = (rows > 0) | added
            weights = (rows + added)[filled]
            for outcome in (0, 1):
                curve = isotonic_regression((right + outcome * added)[filled] / weights, weights=weights).x
                pairs[own, outcome] = curve[filled[:own].sum()]
        return pairs

    def apply(self, fitted: np.ndarray, opinion: Opinion) -> np.ndarray:
        low, high = fitted[np.digitize(_log_odds(opinion), VENN_EDGES)].T
        return (1 - TIE_BREAK) * high / (1 - low + high) + TIE_BREAK * opinion.score


class BuiltIn:
    """A memory model's own confidence, which also weighs depth and distance."""

    def applies(self, opinion: Opinion) -> bool:
        return opinion.own is not None

    def fit(self, opinion: Opinion, truth: np.ndarray) -> np.ndarray:
        assert opinion.own
        return np.append(Confidence.fit(self._task(opinion), opinion.own, truth).right_weights, len(truth))

    def apply(self, fitted: np.ndarray, opinion: Opinion) -> np.ndarray:
        assert opinion.own
        return Confidence(fitted[:-1], np.zeros(2), fitted[-1]).chances(self._task(opinion), opinion.own)[0]

    def _task(self, opinion: Opinion) -> Task:
        return Task("", opinion.n_labels, opinion.background)


@dataclass(frozen=True)
class Grouped:
    """A method fitted once for background guesses and once for the rest, which err at very different rates.

    As in the built-in confidence, n rows cannot show an error rate below about 1 / (n + 2).
    """

    method: Method

    def applies(self, opinion: Opinion) -> bool:
        return self.method.applies(opinion)

    def fit(self, opinion: Opinion, truth: np.ndarray) -> np.ndarray:
        fits = [self.method.fit(opinion.take(rows), truth[rows]) for rows in self._groups(opinion)]
        return np.stack([*fits, np.full_like(fits[0], len(truth))])

    def apply(self, fitted: np.ndarray, opinion: Opinion) -> np.ndarray:
        chance, doubt = np.zeros(len(opinion.label)), 1 / (fitted[-1].flat[0] + 2)
        for own, rows in zip(fitted, self._groups(opinion), strict=False):
            chance[rows] = self.method.apply(own, opinion.take(rows))
        return (1 - doubt) * chance + doubt / opinion.n_labels

    def _groups(self, opinion: Opinion) -> list[np.ndarray]:
        return [~opinion.is_background] + ([] if opinion.background is None else [opinion.is_background])


METHODS: dict[str, Method] = {
    "built-in": BuiltIn(),
    "softmax": Softmax(),
    "temperature": Grouped(Temperature("softmax")),
    "platt": Grouped(Platt()),
    "dropout": Grouped(Temperature("dropout")),
    "ensemble": Grouped(Temperature("ensemble")),
    "histogram": Grouped(Histogram()),
    "venn": Grouped(Venn()),
}


def best_temperature(logits: np.ndarray, truth: np.ndarray) -> float:
    """With a weak prior at 1, so that a sample with no mistake does not drive it to zero."""

    def loss(log_temperature: float) -> float:
        scaled = log_softmax(logits / np.exp(log_temperature), axis=1)
        return log_temperature**2 / 2 - scaled[np.arange(len(truth)), truth].sum()

    return float(np.exp(minimize_scalar(loss, bounds=(-4, 4), options={"xatol": 1e-3}).x))


def _log_odds(opinion: Opinion) -> np.ndarray:
    return logit(np.clip(opinion.score, 1e-7, 1 - 1e-7))
