"""Whether some text lies farther from the labelled examples than the calibration sample does."""

import numpy as np

FAR = 0.95
FEWEST = 30


def has_drifted(distances: np.ndarray, calibration: np.ndarray) -> bool:
    """Both are sentences' mean distances to their nearest support words.

    One sentence in twenty should be far. Drift is three times that, beyond three standard errors.
    """
    if min(len(distances), len(calibration)) < FEWEST:
        return False
    far = (distances > np.quantile(calibration, FAR)).mean()
    error = np.sqrt(FAR * (1 - FAR) * (1 / len(distances) + 1 / len(calibration)))
    return bool(far > max(3 * (1 - FAR), 1 - FAR + 3 * error))
