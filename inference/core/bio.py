"""Inference over the label sequences that BIO allows: I-X only after B-X or I-X.

Scores are [rows, labels] for many sentences at once. Each pass steps through word positions, and handles
all the sentences that reach a position together. The rule makes a step linear in the number of labels.
"""

import numpy as np
from scipy.special import softmax

from inference.core.data import Task

FLOOR = 1e-30  # keeps every valid sequence possible, and every logarithm finite


def marginals(task: Task, logits: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """P(word's label | the sentence's labels are valid), by forward-backward. Without BIO, the softmax."""
    emission = softmax(logits.astype(np.float64), axis=1) + FLOOR
    inside, opener = _inside_and_opener(task)
    if not len(inside):
        return emission
    steps = _rows_by_position(starts)
    forward = emission.copy()
    for position, rows in enumerate(steps):
        now = forward[rows]
        if position:
            before = forward[rows - 1]
            now[:, inside] *= before[:, inside] + before[:, opener]
        else:
            now[:, inside] = 0
        forward[rows] = now / now.sum(axis=1, keepdims=True)

    free = np.ones(task.n_labels)
    free[inside] = 0
    backward = np.ones_like(emission)
    for rows in reversed(steps[1:]):
        after = emission[rows] * backward[rows]
        now = np.repeat(np.einsum("rl,l->r", after, free)[:, None], task.n_labels, axis=1)
        now[:, inside] += after[:, inside]
        now[:, opener] += after[:, inside]
        backward[rows - 1] = now / now.max(axis=1, keepdims=True)
    forward *= backward
    return forward / forward.sum(axis=1, keepdims=True)


def best_labels(task: Task, probabilities: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """The valid labels with the largest expected number right: Viterbi over the summed probabilities."""
    inside, opener = _inside_and_opener(task)
    if not len(inside):
        return probabilities.argmax(axis=1)
    steps = _rows_by_position(starts)
    best = probabilities.copy()
    for position, rows in enumerate(steps):
        if position:
            before = best[rows - 1]
            before -= before.max(axis=1, keepdims=True)
            best[rows[:, None], inside] += np.maximum(before[:, inside], before[:, opener])
        else:
            best[rows[:, None], inside] = -np.inf

    labels, continues = best.argmax(axis=1), np.asarray(task.continues)
    for rows in reversed(steps[1:]):
        rows = rows[continues[labels[rows]] >= 0]
        same, opening = labels[rows], continues[labels[rows]]
        labels[rows - 1] = np.where(best[rows - 1, same] > best[rows - 1, opening], same, opening)
    return labels


def repaired(task: Task, labels: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """The labels with each I-X that continues nothing read as B-X."""
    if not task.continues or not len(labels):
        return labels
    opener = np.asarray(task.continues)[labels]
    before = np.roll(labels, 1)
    follows = (before == labels) | (before == opener)
    follows[starts[starts < len(labels)]] = False
    return np.where((opener >= 0) & ~follows, opener, labels)


def _inside_and_opener(task: Task) -> tuple[np.ndarray, np.ndarray]:
    continues = np.asarray(task.continues, dtype=np.int64)
    inside = np.flatnonzero(continues >= 0)
    return inside, continues[inside]


def _rows_by_position(starts: np.ndarray) -> list[np.ndarray]:
    lengths = np.diff(starts)
    return [starts[:-1][lengths > position] + position for position in range(lengths.max(initial=0))]
