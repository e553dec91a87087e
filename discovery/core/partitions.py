"""Descriptive space partitioning, which gives `uub` its arms (Lakkaraju et al. 2017)."""

import numpy as np
from scipy import sparse

MAX_PARTITIONS = 12
FREQUENT_FEATURES = 200
MIN_SHARE = 0.03
MAX_PAIRS = 300


def descriptive_partition(
    matrix: sparse.csr_array, vectors: np.ndarray, confidence: np.ndarray
) -> np.ndarray:
    """Each candidate's partition, numbered from 0, by greedy weighted set cover with frequent patterns.

    Each round takes the pattern with the most newly covered candidates for its cost. The cost is its members'
    squared distance from their mean, in features and in confidence, plus a charge for each condition. A
    candidate in several patterns joins the one with the nearest mean, and those in none form one partition.
    """
    members, lengths = _frequent_patterns(matrix)
    points = np.column_stack([_unit_variance(vectors), _unit_variance(confidence[:, None])])
    sizes = members.sum(axis=1)
    centres = np.array([points[member].mean(axis=0) for member in members]).reshape(-1, points.shape[1])
    norms = (points**2).sum(axis=1)
    scatter = np.array([norms[member].sum() for member in members]) - sizes * (centres**2).sum(axis=1)
    costs = scatter + lengths * MIN_SHARE * len(points)

    partition = np.full(len(points), -1)
    nearest = np.full(len(points), np.inf)
    for number in range(MAX_PARTITIONS - 1):
        gains = members[:, partition < 0].sum(axis=1)
        if not gains.any():
            break
        best = (gains / costs).argmax()
        distance = np.where(members[best], ((points - centres[best]) ** 2).sum(axis=1), np.inf)
        partition[distance < nearest] = number
        nearest = np.minimum(nearest, distance)
    return np.unique(partition, return_inverse=True)[1]


def _frequent_patterns(matrix: sparse.csr_array) -> tuple[np.ndarray, np.ndarray]:
    """Which candidates match each frequent condition or pair of conditions, and each pattern's length."""
    total = matrix.shape[0]
    enough = max(2.0, MIN_SHARE * total)
    counts = matrix.sum(axis=0)
    frequent = np.flatnonzero((counts >= enough) & (counts < total))
    frequent = frequent[np.argsort(-counts[frequent], kind="stable")[:FREQUENT_FEATURES]]
    singles = matrix[:, frequent].toarray().T
    together = np.triu(singles @ singles.T, k=1)
    first, second = np.nonzero(together >= enough)
    pairs = np.argsort(-together[first, second], kind="stable")[:MAX_PAIRS]
    has = singles > 0
    return np.vstack([has, has[first[pairs]] & has[second[pairs]]]), np.repeat([1, 2], [len(has), len(pairs)])


def _unit_variance(vectors: np.ndarray) -> np.ndarray:
    return (vectors - vectors.mean(axis=0)) / (np.sqrt(vectors.var(axis=0).sum()) or 1.0)
