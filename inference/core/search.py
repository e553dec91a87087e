"""Nearest neighbours among unit vectors: exact with torch, or among many by a faiss inverted file."""

import sys
from typing import Any

import numpy as np
import torch

LARGEST_EXACT = 4000  # rows
PROBES = 8
FARTHEST = 2.0  # no two unit vectors are farther apart

# On macOS the faiss and torch wheels each bring an OpenMP runtime, and crash in one process.
CAN_USE_FAISS = sys.platform != "darwin"


def fit_centroids(keys: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The cells of an inverted file, or none where exact search is as quick."""
    seed = int(rng.integers(2**31))
    if len(keys) <= LARGEST_EXACT or not CAN_USE_FAISS:
        return keys[:0].copy()
    import faiss

    cells = int(2 * np.sqrt(len(keys)))
    means = faiss.Kmeans(
        keys.shape[1],
        cells,
        niter=6,
        seed=seed,
        spherical=True,
        min_points_per_centroid=1,
        max_points_per_centroid=64,
    )
    means.train(keys)
    return np.asarray(means.centroids)


class Index:
    def __init__(self, keys: np.ndarray, centroids: np.ndarray) -> None:
        self.keys = keys
        self.inverted = _inverted_file(keys, centroids) if len(centroids) and CAN_USE_FAISS else None

    def search(self, queries: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Distances and rows [queries, count], nearest first, padded with FARTHEST and -1."""
        if self.inverted is None:
            similarity, rows = self._exact(queries, count)
        else:
            similarity, rows = self.inverted.search(queries, count)
            short = rows[:, -1] < 0  # the probed cells held too few
            similarity[short], rows[short] = self._exact(queries[short], count)
        return np.sqrt(np.clip(2 - 2 * similarity, 0, FARTHEST**2)), rows

    def _exact(self, queries: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        similarity = np.full((len(queries), count), -1, dtype=np.float32)
        rows = np.full((len(queries), count), -1, dtype=np.int64)
        available = min(count, len(self.keys))
        step = max(16, 2**21 // max(len(self.keys), 1))
        for first in range(0, len(queries) if available else 0, step):
            block = slice(first, first + step)
            best = (torch.from_numpy(queries[block]) @ torch.from_numpy(self.keys).T).topk(available)
            similarity[block, :available], rows[block, :available] = best.values.numpy(), best.indices.numpy()
        return similarity, rows


def _inverted_file(keys: np.ndarray, centroids: np.ndarray) -> Any:
    import faiss

    cells = faiss.IndexFlatIP(keys.shape[1])
    cells.add(centroids)
    index = faiss.IndexIVFFlat(cells, keys.shape[1], len(centroids), faiss.METRIC_INNER_PRODUCT)
    index.add(keys)
    index.nprobe = PROBES
    return index
