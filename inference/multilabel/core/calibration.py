"""Calibrated chances and sets for each label's yes or no. See docs/methods.md."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_expit

from inference.core.data import ALPHA
from inference.multilabel.core.yes_no import UNKNOWN

# With fewer examples than this no finite threshold has the coverage.
FEWEST = round(1 / ALPHA) - 1
# The spreads of the priors on the log slope and the shift: those that all labels share, and each one's own.
SHARED_SPREAD = 0.5
OWN_SPREAD = np.array([[0.15], [0.4]])


@dataclass(frozen=True)
class Calibration:
    slope: np.ndarray  # [labels], as are the rest
    shift: np.ndarray
    doubt: np.ndarray
    lowest_yes: np.ndarray  # a yes stays possible down to this logit
    highest_no: np.ndarray

    @classmethod
    def fit(cls, logits: np.ndarray, answers: np.ndarray) -> "Calibration":
        slope, shift = _platt(logits, answers)
        # n answers cannot show an error rate below about 1 / (n + 2), and a label that nobody was asked
        # about gets no trust from the others.
        known = (answers != UNKNOWN).sum(axis=0)
        doubt = np.where(known > 0, 1 / (known.sum() + 2), 0.2)
        shift = np.where(known > 0, shift, 0)
        return cls(slope, shift, doubt, _floors(logits, answers == 1), -_floors(-logits, answers == 0))

    def chances(self, logits: np.ndarray) -> np.ndarray:
        """P(yes)."""
        return (1 - self.doubt) * expit(self.slope * logits + self.shift) + self.doubt / 2

    def is_open(self, logits: np.ndarray) -> np.ndarray:
        """Whether the set holds the other answer as well as the best guess."""
        return np.where(self.chances(logits) > 0.5, logits <= self.highest_no, logits >= self.lowest_yes)


def rare_labels(members: np.ndarray) -> np.ndarray:
    return members.sum(axis=0) < FEWEST


def _floors(scores: np.ndarray, members: np.ndarray) -> np.ndarray:
    """Split conformal, for each label: the ⌊α(n + 1)⌋-th lowest score. Rare labels share one floor."""

    def floor(sample: np.ndarray) -> float:
        rank = int(ALPHA * (len(sample) + 1) + 1e-9)
        return float(np.sort(sample)[rank - 1]) if rank else -np.inf

    rare = rare_labels(members)
    pooled = floor(scores[:, rare][members[:, rare]])
    own = (scores[members[:, label], label] for label in range(members.shape[1]))
    # A label with no example in the sample has no part in the pool either.
    return np.array([pooled if 0 < len(sample) < FEWEST else floor(sample) for sample in own])


def _platt(logits: np.ndarray, answers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Platt scaling with each label drawn towards the others, so that a rare one borrows their curve."""
    sign = np.select([answers == 1, answers == 0], [1.0, -1.0])
    labels = answers.shape[1]

    def curve(flat: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        log_slope, shift = SHARED_SPREAD * flat[:2, None] + OWN_SPREAD * flat[2:].reshape(2, labels)
        return np.exp(np.clip(log_slope, -5, 5)), shift

    def objective(flat: np.ndarray) -> tuple[float, np.ndarray]:
        slope, shift = curve(flat)
        margins = sign * (slope * logits + shift)
        pull = sign * expit(-margins)
        each = np.stack([(pull * logits).sum(axis=0) * slope, pull.sum(axis=0)])
        gradient = np.concatenate([SHARED_SPREAD * each.sum(axis=1), (OWN_SPREAD * each).ravel()])
        return flat @ flat / 2 - log_expit(margins[sign != 0]).sum(), flat - gradient

    return curve(minimize(objective, np.zeros(2 + 2 * labels), jac=True, method="L-BFGS-B").x)
