"""Strategies that learn nothing."""

import numpy as np

from discovery.core.pool import History, Pool


def pick_random(pool: Pool, history: History, available: np.ndarray, rng: np.random.Generator) -> int:
    return int(rng.choice(available))


def pick_least_confident(
    pool: Pool, history: History, available: np.ndarray, rng: np.random.Generator
) -> int:
    # Imported confidences are often rounded, and the order of the file should not break the ties.
    confidence = pool.confidence[available]
    return int(rng.choice(available[confidence == confidence.min()]))
