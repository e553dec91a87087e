"""Logistic regression with a few weights and a Gaussian prior, which decides while labels are few."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_expit


def fit_logistic(
    features: np.ndarray, outcomes: np.ndarray, prior: np.ndarray, spread: np.ndarray, least_slope: float
) -> np.ndarray:
    """The posterior mode. scikit-learn's penalty can only be centred on zero, and needs both outcomes.

    The first weight is at least `least_slope`, so that a surer guess is never called less likely.
    """
    signed = features * np.where(outcomes, 1, -1)[:, None]

    def objective(weights: np.ndarray) -> tuple[float, np.ndarray]:
        margins, offset = signed @ weights, (weights - prior) / spread
        return offset @ offset / 2 - log_expit(margins).sum(), offset / spread - expit(-margins) @ signed

    bounds = [(least_slope, None)] + [(None, None)] * (len(prior) - 1)
    return minimize(objective, prior, jac=True, bounds=bounds).x


def fit_platt(log_odds: np.ndarray, right: np.ndarray, prior: np.ndarray, spread: np.ndarray) -> np.ndarray:
    """a and b of σ(a · log-odds + b) (Platt 1999)."""
    return fit_logistic(np.column_stack([log_odds, np.ones(len(right))]), right, prior, spread, 0.02)
