"""Fixed bins of a score, counted. Numpy only, because the web process imports what stores these counts."""

import numpy as np

# Fixed before any data is seen, as the PAC bound requires, and narrow where most guesses lie.
EDGES = (0.3, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99, 0.999)
BINS = len(EDGES) + 1


def bin_of(score: np.ndarray) -> np.ndarray:
    return np.digitize(score, EDGES)


def design_effect(hits: np.ndarray, sentence: np.ndarray) -> float:
    """How many rows are worth one independent row, since the words of a sentence go wrong together.

    It is Σ_s (hits_s − p·n_s)² / (n·p·(1 − p)), and at least 1 (Korn and Graubard 1998).
    """
    if hits.all() or not hits.any():
        return 1.0
    share = hits.mean()
    spread = np.square(np.bincount(sentence, hits - share)).sum()
    return max(1.0, float(spread / (len(hits) * share * (1 - share))))


def bin_counts(score: np.ndarray, right: np.ndarray, sentence: np.ndarray | None = None) -> list[list[float]]:
    """Each bin's rows, and how many are right. Given `sentence`, both are divided by the design effect."""
    index, counts = bin_of(score), []
    for members in (index == number for number in range(BINS)):
        hits = right[members]
        effect = 1.0 if sentence is None else design_effect(hits, sentence[members])
        counts.append([round(len(hits) / effect, 3), round(int(hits.sum()) / effect, 3)])
    return counts
