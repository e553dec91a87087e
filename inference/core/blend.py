"""Ours: one distribution over labels from the layer and the weighted KNN."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from scipy.optimize import minimize
from torch import Tensor

from inference.core import bio
from inference.core.data import Task
from inference.core.support import Neighbours

PRIOR = np.array([1.0, 0.1, 0.0])  # the layer's weight, the KNN's weight, the background's bias
PRIOR_SPREAD = np.array([0.3, 0.1, 0.5])
COPY_RADIUS = 0.03  # well above bfloat16's rounding, and below the distance between different sentences
COPY_TRUST = 0.9


@dataclass(frozen=True)
class Evidence:
    """What the layer and the support say about some sentences' rows."""

    starts: np.ndarray
    layer: np.ndarray  # [rows, labels] log-probabilities
    knn: np.ndarray  # [rows, labels] f
    votes: np.ndarray  # [rows, labels]
    neighbours: Neighbours


@dataclass(frozen=True)
class Blend:
    """Each `given` method returns the most probable weights under a Gaussian prior centred on these."""

    weights: np.ndarray

    def given_labels(self, task: Task, evidence: Evidence, truth: np.ndarray) -> "Blend":
        rows, labels = torch.arange(len(truth)), torch.from_numpy(truth)
        return self._given(task, evidence, lambda log_chances: log_chances[rows, labels].sum())

    def given_flags(self, task: Task, evidence: Evidence, flags: np.ndarray) -> "Blend":
        """Under a noisy OR: P(no flag) = Π P(word is background).

        The min-max loss ranks words well but sets no scale, and left alone it marks far too many.
        """
        lengths, flagged = torch.from_numpy(np.diff(evidence.starts)), torch.from_numpy(flags.astype(bool))

        def log_likelihood(log_chances: Tensor) -> Tensor:
            clean = torch.segment_reduce(log_chances[:, task.background], "sum", lengths=lengths) - 1e-6
            return torch.where(flagged, torch.log(-torch.expm1(clean)), clean).sum()

        return self._given(task, evidence, log_likelihood)

    def _given(self, task: Task, evidence: Evidence, log_likelihood: Callable[[Tensor], Tensor]) -> "Blend":
        if not len(evidence.layer):
            return self

        def objective(values: np.ndarray) -> tuple[float, np.ndarray]:
            weights = torch.tensor(values, requires_grad=True)
            loss = -log_likelihood(_logits(task, evidence, weights).log_softmax(dim=1))
            gradient = torch.autograd.grad(loss, weights)[0].numpy()
            offset = (values - self.weights) / PRIOR_SPREAD
            return loss.item() + offset @ offset / 2, gradient + offset / PRIOR_SPREAD

        bounds = [(0.05, None), (0.02, None), (None, None)]  # neither source is ever switched off
        return Blend(minimize(objective, self.weights, jac=True, bounds=bounds, options={"ftol": 1e-6}).x)

    def probabilities(self, task: Task, evidence: Evidence) -> np.ndarray:
        """softmax(a · log p_layer + b · f + β), giving way to the neighbours' vote where a word is a copy.

        The layer can be arbitrarily sure of a label that a person has since corrected, so no fixed weight
        on f would let the correction through.
        """
        blended = _logits(task, evidence, torch.tensor(self.weights)).softmax(dim=1).numpy()
        nearest = evidence.neighbours.distances[:, :1].astype(np.float64)
        copy = COPY_TRUST * np.exp(-((nearest / COPY_RADIUS) ** 2))
        return (1 - copy) * blended + copy * evidence.votes + bio.FLOOR


def _logits(task: Task, evidence: Evidence, weights: Tensor) -> Tensor:
    layer, knn = torch.from_numpy(evidence.layer), torch.from_numpy(evidence.knn)
    is_background = torch.from_numpy(np.arange(task.n_labels) == task.background)
    return weights[0] * layer + weights[1] * knn + weights[2] * is_background
