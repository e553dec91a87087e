"""Two models on the same cases: what changed, and whether that is more than chance."""

from collections import Counter
from collections.abc import Iterable
from math import comb
from typing import Any, NamedTuple

LEVEL = 0.05
# By whether the first model was right, and whether the second is.
CHANGES = {
    (False, True): "fixed",
    (True, False): "broken",
    (False, False): "still_wrong",
    (True, True): "still_right",
}


class Difference(NamedTuple):
    fixed: int
    broken: int
    still_wrong: int
    still_right: int

    @classmethod
    def of(cls, changes: Iterable[str]) -> "Difference":
        counts = Counter(changes)
        return cls(*(counts[name] for name in cls._fields))

    @property
    def p_value(self) -> float:
        """McNemar's exact test: were the models as good, each changed case would be a coin's toss."""
        changed = self.fixed + self.broken
        tail = sum(comb(changed, count) for count in range(min(self.fixed, self.broken) + 1))
        return min(1.0, 2 * tail / 2**changed)

    @property
    def verdict(self) -> str:
        if self.p_value >= LEVEL:
            return "unclear"
        return "better" if self.fixed > self.broken else "worse"

    def in_words(self) -> str:
        if not self.fixed + self.broken:
            return "The two models get the same cases right."
        chance = "below 0.001" if self.p_value < 0.001 else f"= {self.p_value:.2g}"
        if self.verdict == "unclear":
            return f"The difference on these cases could be chance (p {chance})."
        return f"The second model is {self.verdict} on these cases, by more than chance (p {chance})."

    def to_json(self) -> dict[str, Any]:
        return self._asdict() | {"p_value": self.p_value, "verdict": self.verdict, "summary": self.in_words()}
