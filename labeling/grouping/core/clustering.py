"""Spectral clustering of texts' vectors, with the number of groups chosen from them. This imports torch.

Texts on one subject form a chain of near neighbours more often than a ball, so the groups are cut from the
neighbour graph (Ng, Jordan and Weiss, 2002). See docs/methods.md.
"""

import warnings
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.cluster.hierarchy import leaves_list, linkage
from scipy.sparse import csr_array, diags_array, eye_array
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.extmath import randomized_svd

from inference.arrays import Steps, StoredRows, no_progress, unit
from inference.kinds.search import Index

WIDTH = 128
MOST_IN_GRAPH = 8000  # the other texts join the group of their nearest neighbours among these
VOTERS = 15
ROWS_AT_ONCE = 4096
COUNTS = (2, 3, 4, 5, 6, 7, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 31, 34, 38, 42, 48, 54, 60)
SMALLEST_MEAN_SIZE = 5
RESOLUTION = 2.0  # of the modularity


class Cluster(NamedTuple):
    rows: np.ndarray  # the most typical first
    fits: np.ndarray  # for each, from 0 to 1: how near it is to the centre, and how its neighbours vote


def cluster(
    vectors: np.ndarray | StoredRows,
    count: int | None,
    rng: np.random.Generator,
    progress: Steps = no_progress,
) -> list[Cluster]:
    """Each row is in one, and similar ones are adjacent. Too few distinct rows give fewer than `count`."""
    # Copies of one text would be each other's only neighbours, and make a group however few they are.
    sample = np.unique(vectors[np.sort(rng.permutation(len(vectors))[:MOST_IN_GRAPH])], axis=0)
    if len(sample) < 2 or count == 1:
        return [Cluster(np.arange(len(vectors)), np.ones(len(vectors)))]
    centre = (directions := unit(sample)).mean(axis=0)
    basis = np.linalg.eigh((directions - centre).T @ (directions - centre))[1][:, -WIDTH:]
    points = unit((directions - centre) @ basis)
    index = Index(points, centroids=points[:0])
    of_sample = _partition(index, count, int(rng.integers(2**31)))
    centres = unit(_membership(of_sample).T @ points)

    groups, fits = np.empty(len(vectors), np.int64), np.empty(len(vectors))
    for first in range(0, len(vectors), ROWS_AT_ONCE):
        progress(first, len(vectors))
        block = slice(first, first + ROWS_AT_ONCE)
        placed = unit((unit(vectors[block]) - centre) @ basis)
        groups[block], shares = _vote(index, of_sample, placed)
        fits[block] = shares * (1 + (placed * centres[groups[block]]).sum(axis=1)).clip(0, 2) / 2
    by_fit = np.argsort(-fits, kind="stable")
    order = leaves_list(linkage(centres, "average", optimal_ordering=True)) if len(centres) > 1 else [0]
    members = (by_fit[groups[by_fit] == group] for group in order)
    return [Cluster(rows, fits[rows]) for rows in members if len(rows)]


def same_subjects(new: Sequence[np.ndarray], known: Sequence[np.ndarray]) -> list[int | None]:
    """For each new group's vectors, the known group that they continue, if there is one.

    It is the one whose centre is nearest to theirs, if that is as near as its own median member is.
    """
    origin = np.mean([unit(group).mean(axis=0) for group in (*known, *new)], axis=0)
    placed = [unit(unit(group), origin) for group in (*known, *new)]
    centres = unit(np.array([group.mean(axis=0) for group in placed]))
    usual = [np.median(group @ centre) for group, centre in zip(placed[: len(known)], centres, strict=False)]
    nearness = centres[len(known) :] @ centres[: len(known)].T
    nearest = zip(nearness.argmax(axis=1).tolist(), nearness.max(axis=1), strict=True)
    return [one if near >= usual[one] else None for one, near in nearest]


def _partition(index: Index, count: int | None, seed: int) -> np.ndarray:
    points, total = index.keys, len(index.keys)
    most = max(2, total // SMALLEST_MEAN_SIZE)
    counts = [min(count, total)] if count else [one for one in COUNTS if one <= most]
    graph = _graph(index, max(1, min(int(np.sqrt(total)), total // counts[0])))
    scale = diags_array(graph.sum(axis=1) ** -0.5)
    # Adding the identity makes each eigenvalue positive. Lanczos's method would miss repeated ones.
    walk = scale @ graph @ scale + eye_array(total, dtype=np.float32)
    spectrum = randomized_svd(walk, counts[-1], n_oversamples=30, n_iter=20, random_state=seed)[0]

    def cut(groups: int, tries: int) -> np.ndarray:
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # it found fewer
            found = KMeans(groups, n_init=tries, random_state=seed).fit_predict(unit(spectrum[:, :groups]))
        return np.unique(found, return_inverse=True)[1]

    cuts = (cut(groups, tries=10 if count else 3) for groups in counts)
    return max(cuts, key=lambda groups: _merit(graph, points, groups))


def _weights(neighbours: int) -> np.ndarray:
    """By rank, because distances differ from one subject to another."""
    return np.arange(2, neighbours + 2, dtype=np.float32) ** -0.5


def _graph(index: Index, neighbours: int) -> csr_array:
    total, nearest = len(index.keys), index.search(index.keys, neighbours + 1)[1][:, 1:]
    cells = np.tile(_weights(neighbours), total), nearest.ravel(), np.arange(total + 1) * neighbours
    links = csr_array(cells, shape=(total, total))
    return links + links.T


def _membership(groups: np.ndarray) -> np.ndarray:
    return np.eye(groups.max() + 1, dtype=np.float32)[groups]


def _merit(graph: csr_array, points: np.ndarray, groups: np.ndarray) -> float:
    """Modularity plus the mean silhouette. Alone, the first finds about as many groups in any text."""
    members = _membership(groups)
    if members.shape[1] < 2:
        return -np.inf
    between = members.T @ (graph @ members) / graph.sum()
    modularity = np.trace(between) - RESOLUTION * np.square(between.sum(axis=1)).sum()
    distances = 1 - points @ (points.T @ members / members.sum(axis=0))
    own, rival = (distances * members).sum(axis=1), np.where(members, np.inf, distances).min(axis=1)
    return float(modularity + ((rival - own) / np.maximum(own, rival).clip(1e-6)).mean())


def _vote(index: Index, groups: np.ndarray, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each point's group, and that group's share of its neighbours. A point of the graph keeps its own."""
    distances, nearest = index.search(points, min(VOTERS, len(groups)))
    weights = _weights(nearest.shape[1])
    votes, rows = np.zeros((len(points), groups.max() + 1)), np.arange(len(points))
    np.add.at(votes, (rows[:, None], groups[nearest]), weights / weights.sum())
    chosen = np.where(distances[:, 0] < 0.01, groups[nearest[:, 0]], votes.argmax(axis=1))
    return chosen, votes[rows, chosen].clip(max=1)
