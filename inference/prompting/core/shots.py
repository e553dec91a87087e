"""Choosing the labelled examples that a prompt shows."""

from collections.abc import Sequence

import numpy as np

from inference.core.data import unit
from inference.prompting.core.questions import Shot
from inference.prompting.core.recipe import plain


def nearest(
    texts: Sequence[str], vectors: np.ndarray, pool: Sequence[Shot], pool_vectors: np.ndarray, count: int
) -> list[tuple[Shot, ...]]:
    """For each text the most similar examples by cosine, the nearest last, and never a copy of the text."""
    names = [plain(shot.text) for shot in pool]
    chosen = []
    for name, row in zip(map(plain, texts), unit(vectors) @ unit(pool_vectors).T, strict=True):
        others = (index for index in np.argsort(-row, kind="stable") if names[index] != name)
        chosen.append(tuple(pool[index] for _, index in zip(range(count), others, strict=False))[::-1])
    return chosen


def at_random(
    texts: Sequence[str], pool: Sequence[Shot], count: int, rng: np.random.Generator
) -> list[tuple[Shot, ...]]:
    """One draw for all the texts, as a person who wrote the prompt would make."""
    drawn = [pool[index] for index in rng.permutation(len(pool))[: count + 1]]
    return [tuple([shot for shot in drawn if plain(shot.text) != plain(text)][:count]) for text in texts]


def reordered(shots: Sequence[Shot], rng: np.random.Generator) -> tuple[Shot, ...]:
    return tuple(shots[index] for index in rng.permutation(len(shots)))


def with_shuffled_labels(pool: Sequence[Shot], rng: np.random.Generator) -> list[Shot]:
    labels = rng.permutation([shot.label for shot in pool]).tolist()
    return [Shot(shot.text, label) for shot, label in zip(pool, labels, strict=True)]
