"""Ours: the combiner's regressions and stack, fitted once on a hunt so that they can judge text that is new.

1. A regression on the vectors learns the model's opinions of the whole pool. It follows their trend and not
   their accidents. It learns again from its own out-of-sample scores, blended with the model's, and lastly
   with people's answers in their place.
2. The stack weighs that against the model's label and confidence, on the answers.
3. A second regression learns from the answers where the stack is still wrong, and all is weighed again.

It imports scipy, so only workers and commands may import it.
"""

from dataclasses import dataclass, fields
from typing import NamedTuple

import numpy as np
import safetensors.numpy
from scipy.special import logit, softmax

from inference.arrays import unit
from inference.combining.ridge import FOLDS, UNSEEN, FoldedRidge
from inference.combining.stacking import NOTHING, Slate, Stack, Stacking, Term

ROUNDS = 4
SHARPNESS, TRUST = (
    1.5,
    0.3,
)  # in the blend: of the regression's standardised scores, and the model's log-chances
# A label changes only if another is this much likelier, because a new error costs more trust than an old one.
LEAD = 0.2
HELD_BACK_FOLDS = 5
# In standard deviations of a fair coin, by which the errors mended must pass the errors made.
EVIDENCE = 1.0
SAMPLE_SLACK = 1  # a good fix is often one error behind in so small a sample
SUREST = 0.9995


@dataclass(frozen=True)
class Opinions:
    """A row for each case. Labels are numbered from 0."""

    vectors: np.ndarray
    said: np.ndarray
    confidence: np.ndarray


@dataclass(frozen=True)
class Lessons(Opinions):
    truth: np.ndarray  # or NOTHING
    is_written: np.ndarray  # made to be an error, so it says nothing about how common errors are
    family: np.ndarray  # shared by the copies of a text and its edits, which are held back together

    @property
    def is_checked(self) -> np.ndarray:
        return (self.truth != NOTHING) & ~self.is_written

    def take(self, rows: np.ndarray) -> "Lessons":
        return Lessons(*(getattr(self, field.name)[rows] for field in fields(self)))

    def folds(self, count: int, rng: np.random.Generator) -> np.ndarray:
        return rng.integers(count, size=self.family.max() + 1)[self.family]


@dataclass(frozen=True)
class Mender:
    centre: np.ndarray
    usual_odds: np.ndarray
    by_opinions: np.ndarray  # [width, labels]
    by_answers: np.ndarray
    stack: Stack

    @classmethod
    def fit(cls, lessons: Lessons, labels: int, rng: np.random.Generator) -> "Mender":
        centre, folds = lessons.vectors.mean(axis=0, dtype=np.float32), lessons.folds(FOLDS, rng)
        points, checked = unit(lessons.vectors, centre), np.flatnonzero(lessons.is_checked)
        answered = np.flatnonzero(lessons.truth != NOTHING)
        truth = np.eye(labels)[lessons.truth[answered]]
        sure = lessons.confidence.clip(1 / labels, SUREST)[:, None]
        targets = stated = np.where(
            np.arange(labels) == lessons.said[:, None], sure, (1 - sure) / (labels - 1)
        )
        trusted = TRUST * np.log(stated.clip(0.02))
        for number in range(1, ROUNDS + 1):
            # Any sooner, an answer would come back to its own row through the others, and flatter the scores.
            if number == ROUNDS:
                targets[answered] = truth
            opinions = FoldedRidge.fit(points, targets, folds)
            scores = opinions(points, folds)
            scale = 1 / max(float(scores.std()), 1e-3)
            targets = softmax(SHARPNESS * scale * scores + trusted, axis=1)

        usual_odds = _odds(lessons.confidence[checked]).mean(keepdims=True)
        own, scores = lessons.take(answered), scale * scores[answered]

        def weighed(by_answers: np.ndarray) -> tuple[Stack, np.ndarray]:
            slate, rows = _slate(own, usual_odds, scores, by_answers), np.flatnonzero(own.is_checked)
            stack = Stacking(slate.take(rows), own.truth[rows]).fit()
            return stack, stack.chances(slate)[:, :-1]

        answers = FoldedRidge.fit(points[answered], truth - weighed(0 * scores)[1], folds[answered])
        stack, _ = weighed(answers(points[answered], folds[answered]))
        return cls(centre, usual_odds, scale * opinions.weights[UNSEEN], answers.weights[UNSEEN], stack)

    def __call__(self, opinions: Opinions) -> tuple[np.ndarray, np.ndarray]:
        """Each case's label, which is mostly the model's own, and that label's chance."""
        points, rows = unit(opinions.vectors, self.centre), np.arange(len(opinions.said))
        slate = _slate(opinions, self.usual_odds, points @ self.by_opinions, points @ self.by_answers)
        chances = self.stack.chances(slate)[:, :-1]
        is_changed = chances.max(axis=1) - chances[rows, opinions.said] > LEAD
        labels = np.where(is_changed, chances.argmax(axis=1), opinions.said)
        return labels, chances[rows, labels]

    def to_bytes(self) -> bytes:
        """The content of a safetensors file."""
        arrays = {field.name: getattr(self, field.name) for field in fields(self) if field.name != "stack"}
        arrays["sureness"] = np.array([self.stack.sureness])
        for name, (keys, weights) in self.stack.weights.items():
            arrays |= {f"keys.{name}": keys, f"weights.{name}": weights}
        return safetensors.numpy.save({name: np.ascontiguousarray(array) for name, array in arrays.items()})

    @classmethod
    def from_bytes(cls, content: bytes) -> "Mender":
        arrays = safetensors.numpy.load(content)
        terms = [name.removeprefix("keys.") for name in arrays if name.startswith("keys.")]
        weights = {name: (arrays.pop(f"keys.{name}"), arrays.pop(f"weights.{name}")) for name in terms}
        return cls(stack=Stack(weights, float(arrays.pop("sureness")[0])), **arrays)


def _odds(confidence: np.ndarray) -> np.ndarray:
    return logit(confidence.clip(1 - SUREST, SUREST))


def _slate(
    opinions: Opinions, usual_odds: np.ndarray, by_opinions: np.ndarray, by_answers: np.ndarray
) -> Slate:
    rows, labels = by_opinions.shape
    candidates, said = np.tile(np.arange(labels), (rows, 1)), opinions.said[:, None]
    vote = candidates == said
    terms = [
        Term("vote", vote, np.log(labels) + 0.8, 2),
        Term("odds", vote * (_odds(opinions.confidence) - usual_odds)[:, None], 0.2, 0.2),
        Term("confusion", ~vote, 0, 0.6, said * labels + candidates),
        Term("opinions", by_opinions, 0.6, 0.6),
        Term("answers", by_answers, 2, 2),
    ]
    return Slate(candidates, np.zeros(rows), terms)


def held_back_labels(lessons: Lessons, labels: int, rng: np.random.Generator) -> np.ndarray:
    """For each checked row, the label from a fit that saw none of its family. Elsewhere, the model's."""
    given, is_checked = lessons.said.copy(), lessons.is_checked
    is_related = np.isin(lessons.family, lessons.family[is_checked])
    folds = np.where(is_related, lessons.folds(HELD_BACK_FOLDS, rng), NOTHING)
    for fold in range(HELD_BACK_FOLDS):
        rest, held = lessons.take(folds != fold), is_checked & (folds == fold)
        if held.any() and rest.is_checked.any():
            given[held] = Mender.fit(rest, labels, rng)(lessons.take(held))[0]
    return given


class Effect(NamedTuple):
    size: int
    errors: int
    mended: int
    made: int

    @classmethod
    def of(cls, said: np.ndarray, given: np.ndarray, truth: np.ndarray) -> "Effect":
        was_wrong, is_wrong = said != truth, given != truth
        counts = (was_wrong, was_wrong & ~is_wrong, ~was_wrong & is_wrong)
        return cls(len(truth), *(int(which.sum()) for which in counts))


def helps(sample: Effect, everything: Effect) -> bool:
    """The random sample is fair but holds few errors, so it can only forbid. The gain must show in all."""
    gain, changed = everything.mended - everything.made, everything.mended + everything.made
    return sample.made <= sample.mended + SAMPLE_SLACK and gain > EVIDENCE * (changed + 1) ** 0.5
