"""A logistic regression for each label, on document vectors. See docs/methods.md.

`answers` is always [documents, labels], holding 1 for yes, 0 for no and UNKNOWN where nobody has decided.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_expit

UNKNOWN = -1
# The spreads of Gaussian priors. Vectors have length one, so the weights need to be large.
WEIGHT_SPREAD = 10.0
BIAS_SPREAD = 5.0
MOST_STEPS = 200


@dataclass(frozen=True)
class YesNo:
    weights: np.ndarray  # [width, labels]
    bias: np.ndarray

    @classmethod
    def fit(cls, keys: np.ndarray, answers: np.ndarray) -> "YesNo":
        """The posterior mode of all labels at once. scikit-learn needs both answers for each."""
        sign = np.select([answers == 1, answers == 0], [1, -1]).astype(np.float32)
        known = sign != 0
        features = np.column_stack([WEIGHT_SPREAD * keys, np.full(len(keys), BIAS_SPREAD)]).astype(np.float32)
        shape = features.shape[1], answers.shape[1]

        def objective(flat: np.ndarray) -> tuple[float, np.ndarray]:
            margins = sign * (features @ flat.reshape(shape).astype(np.float32))
            loss = flat @ flat / 2 - log_expit(margins[known]).sum(dtype=np.float64)
            return loss, flat - (features.T @ (sign * expit(-margins))).ravel()

        options = {"maxiter": MOST_STEPS, "ftol": 1e-6}
        found = minimize(objective, np.zeros(np.prod(shape)), jac=True, method="L-BFGS-B", options=options).x
        found = found.reshape(shape).astype(np.float32)
        return cls(WEIGHT_SPREAD * found[:-1], BIAS_SPREAD * found[-1])

    def logits(self, keys: np.ndarray) -> np.ndarray:
        return keys @ self.weights + self.bias
