"""Probabilities and sets for any classifier, from its scores and some held-out labels."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from inference.calibration.core.comparison import cross_fitted
from inference.calibration.core.methods import METHODS
from inference.calibration.core.opinion import Opinion
from inference.core.admit import Admit
from inference.core.arrays import arrays_of, part_from
from inference.core.folds import shuffled_folds
from inference.core.outcomes import Outcomes
from inference.core.sets import VennAdmit, cross_fitted_sets, fit_sets


@dataclass(frozen=True)
class Calibrator:
    method: str
    fitted: np.ndarray
    background_share: float  # of the wrong marks, how many are truly background
    admit: Admit
    venn: VennAdmit

    @classmethod
    def fit(cls, method: str, opinion: Opinion, truth: np.ndarray) -> "Calibrator":
        wrong_marks = truth[(opinion.label != truth) & ~opinion.is_background]
        share = ((wrong_marks == opinion.background).sum() + 1) / (len(wrong_marks) + 2)
        fitted = METHODS[method].fit(opinion, truth)
        return cls(method, fitted, float(share), *fit_sets(opinion.guesses(), truth))

    def probability(self, opinion: Opinion) -> np.ndarray:
        return METHODS[self.method].apply(self.fitted, opinion)

    def background(self, opinion: Opinion, probability: np.ndarray) -> np.ndarray:
        """The chance that the truth is background."""
        share = 0.0 if opinion.background is None else self.background_share
        return np.where(opinion.is_background, probability, (1 - probability) * share)

    def sets(self, opinion: Opinion) -> np.ndarray:
        return self.venn.sets(self.admit, opinion.guesses())

    def save(self, path: Path) -> None:
        sets = arrays_of(self.admit, "admit.") | arrays_of(self.venn, "venn.")
        np.savez(path, method=self.method, fitted=self.fitted, share=self.background_share, **sets)

    @classmethod
    def load(cls, path: Path) -> "Calibrator":
        with np.load(path) as arrays:
            sets = part_from(Admit, arrays, "admit."), part_from(VennAdmit, arrays, "venn.")
            return cls(str(arrays["method"]), arrays["fitted"], float(arrays["share"]), *sets)


def judged(method: str, opinion: Opinion, truth: np.ndarray, sentence: np.ndarray) -> Outcomes:
    """Each sentence's probabilities and sets come from a calibration on the other folds."""
    guesses, probability = opinion.guesses(), cross_fitted(method, opinion, truth, sentence)
    sets = cross_fitted_sets(guesses, truth, shuffled_folds(sentence))
    return Outcomes(truth, opinion.label, probability, sets, guesses.depth, guesses.distance, sentence)
