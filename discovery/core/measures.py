"""What a hunt's findings are worth."""

from collections.abc import Iterable, Mapping

import numpy as np

from discovery.core.similarity import unit_length

COSTS = {"identify": 0.02, "reject": 0.02, "modify": 0.20}


def utility(action: str, found_error: bool, costs: Mapping[str, float] = COSTS) -> float:
    """1 for an error found, less the action's cost (Vandenhof 2019)."""
    return float(found_error) - costs[action]


def cumulative_utility(steps: Iterable[tuple[str, bool]], costs: Mapping[str, float] = COSTS) -> np.ndarray:
    """The running total over steps given as (action, found an error)."""
    return np.cumsum([utility(action, found_error, costs) for action, found_error in steps])


def discovery_ratio(errors_found: int, confidence: np.ndarray) -> float | None:
    """Errors found over the Σ(1 − confidence) that the model expected among the items tried.

    None if it expected none.
    """
    expected = float((1 - np.asarray(confidence)).sum())
    return errors_found / expected if expected > 0 else None


def variety(embeddings: np.ndarray) -> float:
    """The effective number of different findings: 1 if all are copies, n if n are unrelated, 0 for none.

    exp(−Σ λ ln λ) over the eigenvalues λ of the findings' cosine matrix divided by n, known as the Vendi
    score. It cannot exceed the number of dimensions.
    """
    if not len(embeddings):
        return 0.0
    eigenvalues = np.linalg.svd(unit_length(embeddings.astype(float)), compute_uv=False) ** 2
    shares = eigenvalues[eigenvalues > 1e-12] / eigenvalues.sum()
    return float(np.exp(-(shares * np.log(shares)).sum()))


def rate_interval(
    totals: np.ndarray, counts: np.ndarray, rng: np.random.Generator
) -> tuple[float, float] | None:
    """A 95% bootstrap interval for Σ totals / Σ counts, or None for fewer than five people.

    People are resampled and not their steps, because one person's steps are alike.
    """
    if len(totals) < 5:
        return None
    people = rng.integers(len(totals), size=(2000, len(totals)))
    low, high = np.quantile(totals[people].sum(axis=1) / counts[people].sum(axis=1), [0.025, 0.975])
    return float(low), float(high)
