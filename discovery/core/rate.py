"""Ours: how many of a hunt's candidates are errors, by the audit's bet on the steps that were drawn.

A draw takes each of the n candidates that nobody has been handed with chance 1/n. Any other step is a check
on purpose: it stakes nothing, and only takes its candidate out of the urn. The audit's wealth rules out
totals that are too high. With a negative stake it is still a martingale at the true total, and falls as the
total rises, so it rules out those that are too low. Each side averages a few fixed stakes, and has half of δ.
"""

from bisect import bisect_left
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from labeling.core.betting import Bets

LEVEL = 0.95
# In units of a draw's chance. Large ones pay while draws are few or errors rare, and small ones later.
STAKES_ON_FEW = (0.3, 0.6, 0.8, 0.95)
STAKES_ON_MANY = (-0.4, -1.2, -4.0)
TOTALS_WEIGHED = 200


class Range(NamedTuple):
    low: int
    high: int


@dataclass(frozen=True)
class Tally:
    """The candidates that have been handed out, in the order of their first time, among `size` in all."""

    size: int
    is_drawn: np.ndarray
    least: np.ndarray  # 1 for an error, and otherwise 0
    most: np.ndarray  # also 1 for whatever is not settled

    @property
    def untried(self) -> int:
        return self.size - len(self.is_drawn)

    @property
    def _urn_sizes(self) -> np.ndarray:
        return self.size - np.arange(len(self.is_drawn))

    def errors(self, level: float = LEVEL) -> Range:
        """The total lies in this range at every moment of the hunt, with probability `level`.

        Each end takes what is not settled to be the worst for it, so no pattern of waiting can make it wrong.
        """
        totals = range(int(self.least.sum()), int(self.most.sum()) + self.untried + 1)
        goal = np.log(2 / (1 - level))
        on_few, on_many = self._bets(STAKES_ON_FEW, self.most), self._bets(STAKES_ON_MANY, self.least)
        first = bisect_left(totals, True, key=lambda total: _peak(on_many, total) < goal)
        stop = bisect_left(totals, True, key=lambda total: _peak(on_few, total) >= goal)
        # By bad luck the two can cross, or rule out a total that has since been counted.
        ends = np.clip([first, stop - 1], 0, len(totals) - 1)
        return Range(totals[ends.min()], totals[ends.max()])

    def _bets(self, stakes: tuple[float, ...], errors: np.ndarray) -> list[Bets]:
        chances = 1 / self._urn_sizes
        return [Bets(stake * chances * self.is_drawn, chances, errors, errors) for stake in stakes]

    def estimate(self, expected: np.ndarray, is_answered: np.ndarray) -> float:
        """The total's posterior median, given each step's `expected` errors. It is no part of the guarantee.

        A draw was an error with chance (total − errors before it) / n. The errors that nobody has been
        handed have Jeffreys's prior.
        """
        left = self.untried * np.sin(np.pi / 2 * (np.arange(TOTALS_WEIGHED) + 0.5) / TOTALS_WEIGHED) ** 2
        counts = self.is_drawn & is_answered
        from_then_on, seen = expected[::-1].cumsum()[::-1][counts], expected[counts]
        chance = ((left[:, None] + from_then_on) / self._urn_sizes[counts]).clip(1e-9, 1 - 1e-9)
        fit = np.log(chance) @ seen + np.log1p(-chance) @ (1 - seen)
        weight = np.exp(fit - fit.max())
        return float(expected.sum() + np.interp(weight.sum() / 2, weight.cumsum() - weight / 2, left))


def _peak(bets: list[Bets], total: int) -> float:
    """The logarithm of the most that their average wealth has ever been."""
    wealth = np.logaddexp.reduce([one.log_wealth(total) for one in bets], axis=0)
    return float((wealth - np.log(len(bets))).max(initial=0))
