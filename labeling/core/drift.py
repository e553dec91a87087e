"""Whether some text lies farther from the labelled examples than the calibration sample does.

This only asks for more calibration. The audit draws from all the text, and holds whatever is missed here.
"""

import numpy as np
from scipy.stats import mannwhitneyu

FEWEST = 30
FARTHER = 0.6  # the share of pairs in which the text's sentence is the farther; a half if they are alike
FALSE_ALARM = 0.001


def has_drifted(distances: np.ndarray, calibration: np.ndarray) -> bool:
    """Both are sentences' mean distances to their nearest support words.

    The test is on ranks, because with two word labels new text is only a little farther, but nearly always.
    """
    if min(len(distances), len(calibration)) < FEWEST:
        return False
    test = mannwhitneyu(distances, calibration, alternative="greater")
    return bool(test.statistic > FARTHER * len(distances) * len(calibration) and test.pvalue < FALSE_ALARM)
