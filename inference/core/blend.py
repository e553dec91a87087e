"""Ours: one distribution over labels from the layer and the weighted KNN."""

from dataclasses import dataclass

import numpy as np
import torch
from scipy.optimize import minimize

from inference.core import bio
from inference.core.data import Task
from inference.core.support import Neighbours

PRIOR = np.array([0.7, 0.2, 0.0])  # the layer's weight, the KNN's weight, the background's bias
PRIOR_SPREAD = np.array([0.2, 0.1, 1.0])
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
    weights: np.ndarray

    @classmethod
    def fit(cls, task: Task, evidence: Evidence, truth: np.ndarray) -> "Blend":
        """The most probable weights given the calibration labels. With none, the prior's."""
        if not len(truth):
            return cls(PRIOR)
        layer, knn = torch.from_numpy(evidence.layer).float(), torch.from_numpy(evidence.knn).float()
        background = torch.from_numpy(_background_mask(task))
        target = torch.from_numpy(truth.astype(np.int64))

        def objective(values: np.ndarray) -> tuple[float, np.ndarray]:
            weights = torch.tensor(values, dtype=torch.float32, requires_grad=True)
            logits = weights[0] * layer + weights[1] * knn + weights[2] * background
            loss = torch.nn.functional.cross_entropy(logits, target, reduction="sum")
            gradient = torch.autograd.grad(loss, weights)[0].numpy()
            offset = (values - PRIOR) / PRIOR_SPREAD
            return loss.item() + offset @ offset / 2, gradient + offset / PRIOR_SPREAD

        bounds = [(0.05, None), (0.02, None), (None, None)]  # neither source is ever switched off
        return cls(minimize(objective, PRIOR, jac=True, bounds=bounds, options={"ftol": 1e-6}).x)

    def probabilities(self, task: Task, evidence: Evidence) -> np.ndarray:
        """softmax(a · log p_layer + b · f + β), giving way to the neighbours' vote where a word is a copy.

        The layer can be arbitrarily sure of a label that a person has since corrected, so no fixed weight
        on f would let the correction through.
        """
        layer_weight, knn_weight, bias = self.weights
        logits = layer_weight * evidence.layer + knn_weight * evidence.knn + bias * _background_mask(task)
        blended = torch.from_numpy(logits).softmax(dim=1).numpy()
        nearest = evidence.neighbours.distances[:, :1].astype(np.float64)
        copy = COPY_TRUST * np.exp(-((nearest / COPY_RADIUS) ** 2))
        return (1 - copy) * blended + copy * evidence.votes + bio.FLOOR


def _background_mask(task: Task) -> np.ndarray:
    return np.arange(task.n_labels) == task.background
