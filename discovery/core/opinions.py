"""Second opinions on the candidates, made without any true label."""

import numpy as np
from sklearn.linear_model import Ridge


def second_opinions(vectors: np.ndarray, log_odds: np.ndarray, candidates: np.ndarray) -> np.ndarray:
    """One standardised column for each opinion. Higher means that the candidate looks more like an error."""
    smooth = Ridge(alpha=1.0).fit(vectors, log_odds).predict(vectors[candidates])
    doubts = -smooth[:, None]
    return (doubts - doubts.mean(axis=0)) / np.maximum(doubts.std(axis=0), 1e-6)
