"""Predictions beside the truth, counted by label, depth, distance and set size. Numpy only."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from inference.core.bins import EDGES, bin_counts, design_effect
from inference.core.data import ALPHA, K

Z = 1.96  # intervals are two-sided, at 95%
FEWEST_ROWS = 30
FEWEST_SENTENCES = 10
MOST_CONFUSIONS = 300
PROBABILITY_EDGES = EDGES[:-1]
DEPTH_RANGES = {"0": 0, f"1 to {K - 1}": 1, str(K): K}
SIZE_RANGES = {"1": 1, "2": 2, "3 or 4": 3, "5 to 8": 5, "9 or more": 9}
DISTANCE_QUARTERS = ("Nearest quarter", "Second quarter", "Third quarter", "Farthest quarter")

Tally = dict[str, Any]


@dataclass(frozen=True)
class Outcomes:
    truth: np.ndarray
    label: np.ndarray
    probability: np.ndarray
    sets: np.ndarray
    depth: np.ndarray
    distance: np.ndarray
    sentence: np.ndarray  # numbered from 0

    @cached_property
    def right(self) -> np.ndarray:
        return self.label == self.truth

    @cached_property
    def covered(self) -> np.ndarray:
        return self.sets[np.arange(len(self.truth)), self.truth]

    @cached_property
    def size(self) -> np.ndarray:
        return self.sets.sum(axis=1)

    def is_thin(self, members: np.ndarray | slice) -> bool:
        sentences = self.sentence[members]
        return len(sentences) < FEWEST_ROWS or len(np.unique(sentences)) < FEWEST_SENTENCES

    def tally(self, members: np.ndarray | slice = slice(None)) -> Tally:
        """Shares among the chosen rows, or only their number where they are too few."""
        sentences = self.sentence[members]
        if self.is_thin(members):
            return {"rows": len(sentences)}
        return {
            "rows": len(sentences),
            "right": estimate(self.right[members], sentences),
            "covered": estimate(self.covered[members], sentences),
            "claimed": _short(self.probability[members].mean()),
            "single": _short((self.size[members] == 1).mean()),
            "size": _short(self.size[members].mean()),
        }

    def strata(self, distance_edges: np.ndarray) -> dict[str, dict[str, np.ndarray]]:
        """Masks of the rows by depth, distance and set size, leaving out empty ones."""
        quarters = dict(zip(DISTANCE_QUARTERS, distance_edges, strict=True))
        return {
            "depth": _ranges(self.depth, DEPTH_RANGES),
            "distance": _ranges(self.distance, quarters),
            "size": _ranges(self.size, SIZE_RANGES),
        }

    def probability_bins(self) -> list[np.ndarray]:
        """Fixed bins, least sure first, with a thin one joined to its neighbour."""
        bins, edges = np.digitize(self.probability, PROBABILITY_EDGES), [0]
        for edge in range(1, len(PROBABILITY_EDGES) + 1):
            if not self.is_thin((bins >= edges[-1]) & (bins < edge)) and not self.is_thin(bins >= edge):
                edges.append(edge)
        return [(bins >= low) & (bins < high) for low, high in pairwise([*edges, np.inf])]


def quartiles(distance: np.ndarray) -> np.ndarray:
    """Where each quarter starts."""
    return np.quantile(distance, [0, 0.25, 0.5, 0.75])


def estimate(hits: np.ndarray, sentence: np.ndarray | None = None) -> dict[str, float]:
    """A share and its Wilson interval. Given `sentence`, rows are independent only across sentences."""
    share = float(hits.mean())
    n = len(hits) / (1 if sentence is None else design_effect(hits, sentence))
    centre = (n * share + Z**2 / 2) / (n + Z**2)
    margin = Z * np.sqrt(n * share * (1 - share) + Z**2 / 4) / (n + Z**2)
    return {"share": _short(share), "low": _short(abs(centre - margin)), "high": _short(centre + margin)}


def summarise(
    outcomes: Outcomes, background: int | None, pooled: Sequence[int], kappa: int
) -> dict[str, Any]:
    """What the Model screen shows, as JSON. Labels are class indices, pooled below `kappa` rows."""
    summary: dict[str, Any] = {
        "aim": 1 - ALPHA,
        "kappa": kappa,
        "overall": outcomes.tally(),
        "bins": bin_counts(outcomes.probability, outcomes.right, outcomes.sentence),
    }
    if outcomes.is_thin(slice(None)):
        return summary
    truth, label, wrong = outcomes.truth, outcomes.label, ~outcomes.right
    if background is not None:
        summary["marked"] = outcomes.tally(label != background)
        summary["markable"] = outcomes.tally(truth != background)
    for name, groups in outcomes.strata(quartiles(outcomes.distance)).items():
        summary[name] = [{"name": title} | outcomes.tally(members) for title, members in groups.items()]
    confusions = Counter(zip(truth[wrong].tolist(), label[wrong].tolist(), strict=True))
    return summary | {
        "labels": [outcomes.tally(truth == index) for index in range(outcomes.sets.shape[1])],
        "pooled": outcomes.tally(np.isin(truth, pooled)),
        "reliability": [outcomes.tally(members) for members in outcomes.probability_bins()],
        "mistakes": int(wrong.sum()),
        "confusions": [[*pair, count] for pair, count in confusions.most_common(MOST_CONFUSIONS)],
    }


def _ranges(values: np.ndarray, starts: dict[str, Any]) -> dict[str, np.ndarray]:
    index = np.digitize(values, list(starts.values())[1:])
    return {name: index == place for place, name in enumerate(starts) if (index == place).any()}


def _short(value: float) -> float:
    return round(float(value), 5)
