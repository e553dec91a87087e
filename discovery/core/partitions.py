"""Descriptive space partitioning, which gives `uub` its arms (Lakkaraju et al. 2017)."""

import numpy as np

MAX_PARTITIONS = 12
DIRECTIONS = 6
MIN_SHARE = 0.03


def descriptive_partition(vectors: np.ndarray, confidence: np.ndarray) -> np.ndarray:
    """Each candidate's partition, numbered from 0, by greedy weighted set cover with frequent patterns.

    Each round takes the pattern with the most newly covered candidates for its cost. The cost is its members'
    squared distance from their mean, in features and in confidence, plus a charge for each condition. A
    candidate in several patterns joins the one with the nearest mean, and those in none form one partition.
    """
    members, lengths = _frequent_patterns(vectors)
    points = np.column_stack([_unit_variance(vectors), _unit_variance(confidence[:, None])])
    sizes = members.sum(axis=1)
    centres = np.array([points[member].mean(axis=0) for member in members])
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


def _frequent_patterns(vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Which candidates match each frequent condition or pair of conditions, and each pattern's length.

    A condition puts a leading direction below or above one of its quartiles. Patterns of words made `uub`
    much weaker, because short texts share too few of them.
    """
    leading = vectors[:, :DIRECTIONS]
    low, middle, high = np.quantile(leading, [0.25, 0.5, 0.75], axis=0)
    singles = np.hstack([leading < low, leading <= middle, leading > middle, leading > high]).T
    first, second = np.triu_indices(len(singles), k=1)
    members = np.vstack([singles, singles[first] & singles[second]])
    lengths = np.repeat([1, 2], [len(singles), len(first)])
    is_frequent = members.mean(axis=1) >= MIN_SHARE
    return members[is_frequent], lengths[is_frequent]


def _unit_variance(vectors: np.ndarray) -> np.ndarray:
    return (vectors - vectors.mean(axis=0)) / (np.sqrt(vectors.var(axis=0).sum()) or 1.0)
