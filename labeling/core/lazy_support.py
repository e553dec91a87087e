"""The paper's labelling rule, to the letter (Schmaltz and Rasooly 2022, section 3.2).

The support is a fixed set of words, labelled nearest first until each query's run breaks or reaches K.
"""

import numpy as np

UNLABELLED = -1


def awaited_neighbours(
    neighbours: np.ndarray, truth: np.ndarray, predicted: np.ndarray, query: np.ndarray
) -> np.ndarray:
    """For each query whose depth is not yet known, the support row that must be labelled next.

    `neighbours` is [queries, K] rows, nearest first, with -1 where they run out. `truth` and `predicted`
    describe the support rows, and `query` holds the queries' predicted labels.
    """
    agrees = (
        (neighbours >= 0) & (truth[neighbours] == query[:, None]) & (predicted[neighbours] == query[:, None])
    )
    unfinished = ~agrees.all(axis=1)
    first_gap = neighbours[unfinished, agrees[unfinished].argmin(axis=1)]
    return first_gap[(first_gap >= 0) & (truth[first_gap] == UNLABELLED)]
