"""Rules that say when the model is confident, in a form that a person can check and a database can store."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, Literal, NamedTuple

from discovery.core.items import (
    Item,
    WordInSentence,
    category_of,
    fold,
    number_of,
    terms_of,
    text_of,
    word_spans,
)

NO_RULE = -1
MAX_CONDITIONS = 3  # with the exclusions
SHOWN_EXCLUSIONS = 3

Test = Literal["has", "word_is", "sentence_has", "equals", "above"]
WORD_PRESENCE = ("has", "sentence_has")


@dataclass(frozen=True)
class Condition:
    """One test, or with `negated` its exact opposite.

    `has`: the text has the word `value`.
    `word_is`, `sentence_has`: the word in question is `value`, or its sentence has that word.
    `equals`, `above`: `column` holds the category `value`, or a number above `value`.
    """

    test: Test
    value: str | float
    column: str = ""
    negated: bool = False

    def opposite(self) -> "Condition":
        return replace(self, negated=not self.negated)

    def holds(self, item: Item, terms: set[str] | None = None) -> bool:
        """Pass `terms_of(item)` to split a long text once for many conditions."""
        if self.test in WORD_PRESENCE:
            passed = self.value in (terms_of(item) if terms is None else terms)
        elif self.test == "word_is":
            passed = isinstance(item, WordInSentence) and fold(item.word) == self.value
        else:
            cell = item.get(self.column) if isinstance(item, Mapping) else None
            if self.test == "equals":
                passed = category_of(cell) == self.value
            else:
                number = number_of(cell)
                passed = number is not None and number > float(self.value)
        return passed != self.negated

    def describe(self) -> str:
        if self.test in WORD_PRESENCE:
            subject = "the sentence " if self.test == "sentence_has" else ""
            return f"{subject}{'does not have' if self.negated else 'has'} “{self.value}”"
        if self.test == "above":
            return f"{self.column} is {'at most' if self.negated else 'above'} {float(self.value):.12g}"
        subject = "the word" if self.test == "word_is" else self.column
        value = f"“{self.value}”" if self.value else "empty"
        return f"{subject} {'is not' if self.negated else 'is'} {value}"


class Tick(NamedTuple):
    condition: Condition
    met: bool


@dataclass(frozen=True)
class Rule:
    """An item is covered when all `conditions` and `exclusions` hold, and belongs to its first such rule.

    `conditions` are what it must have, and `exclusions` what it must lack. Older hunts have stored rules with
    dozens of exclusions, the most useful first. `precision` is the share of covered items that are
    candidates, `candidates` the number that belong to the rule, and `coverage` their share of all.
    """

    conditions: tuple[Condition, ...]
    exclusions: tuple[Condition, ...] = ()
    precision: float = 0.0
    coverage: float = 0.0
    candidates: int = 0
    label: str = ""  # that it predicts, in a hunt of all labels

    @property
    def is_short(self) -> bool:
        return len(self.conditions + self.exclusions) <= MAX_CONDITIONS

    def check(self, item: Item) -> list[Tick]:
        """Every condition and exclusion, with whether `item` meets it."""
        terms = terms_of(item)
        return [Tick(part, part.holds(item, terms)) for part in self.conditions + self.exclusions]

    def covers(self, item: Item) -> bool:
        return all(tick.met for tick in self.check(item))

    def ticks(self, item: Item) -> list[Tick]:
        """The short list for a worker: the conditions, the first exclusions, and any other that is broken.

        The original meets every exclusion, so the rest need no attention until an edit runs into one.
        """
        always_shown = len(self.conditions) + SHOWN_EXCLUSIONS
        return [tick for place, tick in enumerate(self.check(item)) if place < always_shown or not tick.met]

    def marks(self, item: Item) -> list[tuple[int, int]]:
        """Offsets in `text_of(item)` of the words that the rule asks for, to mark in a long text."""
        wanted = {str(part.value) for part in self.conditions if not part.column}
        return word_spans(text_of(item), wanted)

    def name(self) -> str:
        """All of a short rule, and of a long one the conditions alone."""
        if self.conditions and self.is_short:
            return self.describe()
        return _listed([part.describe() for part in self.conditions]) or "none of the other rules' conditions"

    def describe(self) -> str:
        """A phrase such as `has “free” and does not have “lunch”, “mum”, “home” or 12 other words`."""
        phrases = [part.describe() for part in self.conditions]
        shown, hidden = self.exclusions[:SHOWN_EXCLUSIONS], len(self.exclusions[SHOWN_EXCLUSIONS:])
        plural = "s" if hidden > 1 else ""
        if shown and all(part.test == "has" for part in shown):
            words = [f"“{part.value}”" for part in shown] + [f"{hidden} other word{plural}"] * bool(hidden)
            return _listed([*phrases, f"does not have {_listed(words, 'or')}"])
        phrases += [part.describe() for part in shown]
        return _listed(phrases) + (f", with {hidden} more exception{plural}" if hidden else "")

    def to_json(self) -> dict[str, Any]:
        return asdict(self) | {
            "conditions": [asdict(part) for part in self.conditions],
            "exclusions": [asdict(part) for part in self.exclusions],
        }

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Rule":
        parts = {
            key: tuple(Condition(**part) for part in stored[key]) for key in ("conditions", "exclusions")
        }
        return cls(**{**stored, **parts})


def rule_for(item: Item, rules: Sequence[Rule], label: str = "") -> int:
    """The index of the first rule that covers `item` and predicts no other `label`, or `NO_RULE`."""
    terms = terms_of(item)
    for index, rule in enumerate(rules):
        parts = rule.conditions + rule.exclusions
        if rule.label in ("", label) and all(part.holds(item, terms) for part in parts):
            return index
    return NO_RULE


def _listed(phrases: list[str], last: str = "and") -> str:
    return f" {last} ".join(filter(None, [", ".join(phrases[:-1]), *phrases[-1:]]))
