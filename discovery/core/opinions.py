"""Second opinions on the candidates, made without any true label.

A simple model fitted to the pool's own predictions can follow their broad trend but not their accidents.
Where it doubts a confident prediction, that prediction is more often wrong.
"""

import numpy as np
from scipy import sparse
from scipy.special import expit, logit
from sklearn.linear_model import Ridge

RIDGE_PENALTY = 5.0
# How sharply the blend of the model and the smooth opinion is turned into soft labels.
SHARPNESS = 1.5


def second_opinions(
    vectors: np.ndarray, matrix: sparse.csr_array, chance: np.ndarray, candidates: np.ndarray
) -> np.ndarray:
    """Each candidate's doubts as standardised columns: by its meaning, by its words, and by its length.

    `chance` is each item's probability of the critical label, and `matrix` says which words it has.
    """
    chance = chance.clip(1e-4, 1 - 1e-4)
    by_meaning = Ridge(RIDGE_PENALTY, solver="lsqr").fit(vectors, chance).predict(vectors)
    blend = standardised(logit(chance)) + standardised(by_meaning)
    by_words = naive_bayes_without_self(matrix, expit(SHARPNESS * blend + logit(chance.mean())))
    doubts = -np.column_stack([by_meaning, by_words, np.log1p(matrix.sum(axis=1))])
    return standardised(doubts[candidates]).astype(np.float32)


def naive_bayes_without_self(matrix: sparse.csr_array, soft_labels: np.ndarray) -> np.ndarray:
    """Σ ln(P(word | critical) / P(word | other)) / √(1 + words) for each item, with add-one smoothing.

    An item is left out of its own words' counts, or its rare words would only echo the model.
    """
    item, word = matrix.nonzero()

    def log_likelihood(weights: np.ndarray) -> np.ndarray:
        counts = weights @ matrix + 1
        return np.log((counts[word] - weights[item]) / counts.sum())

    evidence = log_likelihood(soft_labels) - log_likelihood(1 - soft_labels)
    return np.bincount(item, evidence, len(soft_labels)) / np.sqrt(1 + matrix.sum(axis=1))


def standardised(values: np.ndarray) -> np.ndarray:
    return (values - values.mean(axis=0)) / np.maximum(values.std(axis=0), 1e-4)
