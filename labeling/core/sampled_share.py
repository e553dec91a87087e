"""What items that were checked in a random order show about all of them, however often anyone looks.

It is the audit's bet, with equal chances: once on the wrong items, and once on the right ones.
"""

from collections.abc import Sequence
from enum import Enum
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from labeling.core.betting import Bets

# The best bet depends on the share that is sought, so the wealth is spread over several.
BETS = (0.3, 0.6, 0.8, 0.95)


class Outcome(Enum):
    RIGHT = "right"
    WRONG = "wrong"
    UNKNOWN = "passed over, so it could be either"
    WAITING = "not settled yet"


class _SpreadBets(Bets):
    def log_wealth(self, total: float) -> np.ndarray:
        each = [
            Bets(bet * self.stakes, self.chances, self.lost, self.found).log_wealth(total) for bet in BETS
        ]
        return np.logaddexp.reduce(each) - np.log(len(BETS))


class Sample(NamedTuple):
    outcomes: Sequence[Outcome]  # in the random order
    population: int

    @property
    def run(self) -> list[Outcome]:
        """Hard items take longest, so those after one that waits do not count as draws yet."""
        return list(takewhile(lambda one: one != Outcome.WAITING, self.outcomes))

    def at_least(self, delta: float) -> float:
        """With probability 1 − δ, the share that is right never lies below this."""
        return 1 - self._most_other_than(Outcome.RIGHT, delta) / self.population

    def at_most(self, delta: float) -> float:
        return self._most_other_than(Outcome.WRONG, delta) / self.population

    def rules_out_rate(self, rate: float, delta: float) -> bool:
        """Whether too few are right for items that are each right with at least this chance.

        It says more than `at_most`, because a small population can fall below its rate by luck.
        """
        right = np.array([one != Outcome.WRONG for one in self.run], dtype=float)
        ones = np.ones(len(right))
        return _SpreadBets(ones, ones, right, 0 * ones).rules_out(rate, delta)

    def _most_other_than(self, outcome: Outcome, delta: float) -> int:
        counted = np.array([one != outcome for one in self.run], dtype=float)
        chances = 1 / (self.population - np.arange(len(counted)))
        # Checks that lie beyond the run are no draws, but what they found is certain.
        ceiling = self.population - self.outcomes.count(outcome)
        seen = len(self.outcomes) - self.outcomes.count(outcome) - self.outcomes.count(Outcome.WAITING)
        return max(int(_SpreadBets(chances, chances, counted, counted).most_errors(delta, ceiling)), seen)
