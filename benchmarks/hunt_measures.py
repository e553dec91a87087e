"""How one strategy's findings compare with another's, apart from their number."""

import numpy as np

from discovery.core.similarity import unit_length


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
