"""Ours: themes are the neighbourhoods of the pool in which findings lie thickest.

This is a spatial scan (Kulldorff 1997) over balls in the embedding. The search has chosen what was looked at,
so a theme is only a guess until fresh draws have measured it.
"""

import numpy as np

from discovery.core.pool import unit_length

MOST_THEMES = 4
FEWEST_FINDINGS = 4
SEEDS = 100
SHIFTS = 3
# Of the pool. A theme must be large enough to matter, and to leave something to draw.
SHARES = (0.04, 0.07, 0.12, 0.2)
FEWEST_MEMBERS = 12
LEAST_LIFT = 1.5


def find_themes(embedding: np.ndarray, found: np.ndarray) -> list[np.ndarray]:
    """Each theme's rows, the nearest to its centre first. No row is in two, and the strongest comes first."""
    sizes = np.unique([max(round(share * len(embedding)), FEWEST_MEMBERS) for share in SHARES])
    is_found, is_free = np.isin(np.arange(len(embedding)), found), np.ones(len(embedding), dtype=bool)
    themes: list[np.ndarray] = []
    while len(themes) < MOST_THEMES:
        free = np.flatnonzero(is_free)
        ball = _thickest_ball(embedding[free], is_found[free], sizes[sizes < len(free)], is_found.mean())
        if ball is None:
            break
        themes.append(free[ball])
        is_free[themes[-1]] = False
    return themes


def _thickest_ball(
    points: np.ndarray, is_found: np.ndarray, sizes: np.ndarray, usual: float
) -> np.ndarray | None:
    """The largest k ln(k / e) − (k − e), for k findings where the `usual` share would give e."""
    findings = points[is_found]
    if len(findings) < FEWEST_FINDINGS or not len(sizes):
        return None
    centres = findings[:: -(-len(findings) // SEEDS)]
    # Each centre moves to the mean of its nearest findings. One finding's own neighbours share its accidents.
    for _ in range(SHIFTS):
        nearest = np.argsort(-(centres @ findings.T), axis=1)[:, : max(FEWEST_FINDINGS, len(findings) // 6)]
        centres = unit_length(findings[nearest].mean(axis=1))
    best, most = None, 0.0
    for likeness in np.unique(centres.round(4), axis=0) @ points.T:
        near = np.flatnonzero(likeness >= np.partition(likeness, -sizes[-1])[-sizes[-1]])
        order = near[np.argsort(-likeness[near], kind="stable")]
        for size, count in zip(sizes, is_found[order].cumsum()[sizes - 1], strict=True):
            expected = size * usual
            if count >= max(FEWEST_FINDINGS, LEAST_LIFT * expected):
                evidence = count * np.log(count / expected) - (count - expected)
                if evidence > most:
                    best, most = order[:size], evidence
    return best
