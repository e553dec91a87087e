"""What a model says about some rows, before calibration."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from inference.core.confidence import Guesses
from inference.core.data import FARTHEST


@dataclass(frozen=True)
class Opinion:
    label: np.ndarray  # the guess's column. No calibrator changes it
    score: np.ndarray  # the model's own probability of the guess
    n_labels: int
    background: int | None = None
    # [rows, labels] probabilities, by where they came from: "softmax", "dropout" or "ensemble".
    spreads: dict[str, np.ndarray] = field(default_factory=dict)
    own: Guesses | None = None  # a memory model's blend, depth and distance

    @classmethod
    def of(
        cls, probabilities: np.ndarray, label: np.ndarray | None = None, background: int | None = None
    ) -> "Opinion":
        """From [rows, labels] probabilities. The guess is the likeliest label unless it is given."""
        label = probabilities.argmax(axis=1) if label is None else label
        score = probabilities[np.arange(len(label)), label].astype(np.float64)
        return cls(label, score, probabilities.shape[1], background, {"softmax": probabilities})

    @property
    def is_background(self) -> np.ndarray:
        return self.label == (-1 if self.background is None else self.background)

    def take(self, rows: np.ndarray | slice) -> "Opinion":
        return replace(
            self,
            label=self.label[rows],
            score=self.score[rows],
            spreads={name: spread[rows] for name, spread in self.spreads.items()},
            own=self.own and self.own.take(rows),
        )

    def joined(self, others: Sequence["Opinion"]) -> "Opinion":
        parts = [self, *others]
        return replace(
            self,
            label=np.concatenate([part.label for part in parts]),
            score=np.concatenate([part.score for part in parts]),
            spreads={name: np.concatenate([part.spreads[name] for part in parts]) for name in self.spreads},
        )

    def guesses(self) -> Guesses:
        """As sets need it. Where only the guess's score is known, the other labels share the rest evenly."""
        rows = len(self.label)
        probabilities = self.spreads.get("softmax")
        if probabilities is None:
            probabilities = np.repeat((1 - self.score[:, None]) / (self.n_labels - 1), self.n_labels, axis=1)
            probabilities[np.arange(rows), self.label] = self.score
        return Guesses(
            probabilities.astype(np.float64), self.label, np.zeros(rows, np.int64), np.full(rows, FARTHEST)
        )
