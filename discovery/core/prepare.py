"""The heavy step before a hunt. It imports scikit-learn, so only workers and commands may import it."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, cast

import numpy as np

from discovery.core.features import features_of, table_vectors
from discovery.core.items import Item, Row
from discovery.core.opinions import second_opinions
from discovery.core.partitions import descriptive_partition
from discovery.core.pool import Pool
from discovery.core.rules import Rule
from discovery.core.similarity import unit_length
from discovery.core.trees import learn_rules

DIMENSIONS = 48
AXES_SAMPLE = 10_000  # candidates enough to find the principal axes


class NoCandidatesError(ValueError):
    """The model gives no item the critical label above the threshold."""


class Prepared(NamedTuple):
    pool: Pool
    rules: list[Rule]


def prepare(
    items: Sequence[Item],
    predicted: Sequence[str] | np.ndarray,
    confidence: Sequence[float] | np.ndarray,
    embeddings: np.ndarray | None,
    *,
    critical: str,
    threshold: float,
    rng: np.random.Generator,
) -> Prepared:
    """Find the candidates, which are predicted `critical` with confidence above `threshold`, and their rules.

    Give the whole pool, candidates or not: all texts, all `WordInSentence`s or all rows, with each one's
    predicted label and the confidence of that label. `embeddings` has a row for each item, and is None for a
    table. `pool.position` leads from a candidate index back to `items`.
    """
    confidence = np.asarray(confidence, dtype=float)
    _check_inputs(items, predicted, confidence, embeddings)
    is_critical = np.array([label == critical for label in predicted], dtype=bool)
    is_candidate = is_critical & (confidence > threshold)
    candidates = np.flatnonzero(is_candidate)
    if not len(candidates):
        raise NoCandidatesError(f"No item is predicted as “{critical}” with confidence above {threshold:g}.")

    features = features_of(items)
    rules, rule_of = learn_rules(features, is_candidate)
    vectors = table_vectors(cast(Sequence[Row], items)) if embeddings is None else embeddings
    vectors = unit_length(np.asarray(vectors, dtype=np.float32))
    reduced = _principal_components(vectors[candidates], rng)
    chance = np.where(is_critical, confidence, 1 - confidence)
    pool = Pool(
        position=candidates,
        confidence=confidence[candidates],
        rule=rule_of[candidates],
        embedding=reduced,
        partition=descriptive_partition(reduced, confidence[candidates]),
        features=second_opinions(vectors, features.matrix, chance, candidates),
    )
    return Prepared(pool, rules)


def _check_inputs(
    items: Sequence[Item],
    predicted: Sequence[str] | np.ndarray,
    confidence: np.ndarray,
    embeddings: np.ndarray | None,
) -> None:
    if any(len(given) != len(items) for given in (predicted, confidence, embeddings) if given is not None):
        raise ValueError("Each item needs exactly one prediction, confidence and embedding.")
    if not ((confidence >= 0) & (confidence <= 1)).all():
        raise ValueError("Confidences must lie between 0 and 1.")
    if embeddings is None and not all(isinstance(item, Mapping) for item in items):
        raise ValueError("Only table rows can do without embeddings.")


def _principal_components(vectors: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    centred = vectors - vectors.mean(axis=0)
    sample = centred if len(centred) <= AXES_SAMPLE else rng.choice(centred, AXES_SAMPLE, replace=False)
    _, axes = np.linalg.eigh(sample.T @ sample)
    return unit_length(centred @ axes[:, ::-1][:, :DIMENSIONS]).astype(np.float32)
