"""Ours: which sentences a refit between rounds scores again. The others keep their last scores."""

import numpy as np

# Quick refits seem to cost people some labels, so they are kept for projects where a whole one is slow.
FEWEST_ROWS = 500_000
DOUBTFUL_SHARE = 0.1
TURNS = 16  # no score outlasts this many refits


def has_turn(ids: np.ndarray, turn: int) -> np.ndarray:
    """A fair sample, whatever pattern the file's order has. The odd multiplier is 2^64 / φ."""
    scrambled = ids.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    return scrambled // np.uint64(2**64 // TURNS) == turn % TURNS


def shortlist(
    risk: np.ndarray, is_open: np.ndarray, is_due: np.ndarray, ids: np.ndarray, turn: int
) -> np.ndarray:
    """For each sentence, whether to score it: those due, the riskiest open ones, and the rest in turn.

    The queue draws on the riskiest, and the forecast on those whose turn it is.
    """
    chosen = is_due | has_turn(ids, turn)
    candidates = np.flatnonzero(is_open & ~is_due)
    riskiest = np.argsort(-risk[candidates], kind="stable")[: round(DOUBTFUL_SHARE * len(ids))]
    chosen[candidates[riskiest]] = True
    return chosen
