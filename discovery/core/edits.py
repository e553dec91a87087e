"""The checks on a worker's edit that need neither the model nor other people."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from rapidfuzz.distance import Indel

from discovery.core.items import Item, WordInSentence, category_of, fold, number_of, text_of, words_of
from discovery.core.rules import Rule

NEAR_COPY = 0.9
# Two edits of one long text share nearly all their words, so they are compared with the edit's own size.
SAME_CHANGE = 0.5


@dataclass(frozen=True)
class EditCheck:
    follows_rule: bool
    is_changed: bool
    is_new: bool

    @property
    def problems(self) -> list[str]:
        """A sentence for the worker about each failed check."""
        messages = [
            (self.follows_rule, "Your version does not follow the rule. Look at the marks under it."),
            (self.is_changed, "Change more than spacing, capitals or punctuation."),
            (self.is_new, "A nearly identical version has already been sent. Try a different change."),
        ]
        return [message for passed, message in messages if not passed]


def check_edit(
    original: Item | None, edited: Item, rule: Rule | None, earlier: Iterable[Item] = ()
) -> EditCheck:
    """Check `edited` against its rule, its original and the hunt's `earlier` edits.

    `original` is None in free writing, and `rule` is None when no rule was shown. The word of a
    `WordInSentence` must still be in its sentence.
    """
    before = [] if original is None else _tokens(original)
    after = _tokens(edited)
    allowance = SAME_CHANGE * Indel.distance(before, after)
    # In a row every cell matters, so only an equal row is a copy.
    share = 0.0 if isinstance(edited, Mapping) else 1 - NEAR_COPY
    return EditCheck(
        follows_rule=_keeps_its_word(edited) and (rule is None or rule.covers(edited)),
        is_changed=bool(after) and after != before,
        is_new=not any(_is_near(after, _tokens(other), share, allowance) for other in earlier),
    )


def _is_near(tokens: list[str], other: list[str], share: float, allowance: float) -> bool:
    limit = int(min(share * (len(tokens) + len(other)) + 1e-9, allowance))
    return Indel.distance(tokens, other, score_cutoff=limit) <= limit


def _tokens(item: Item) -> list[str]:
    if not isinstance(item, Mapping):
        return words_of(text_of(item))
    cells = {column: category_of(cell) for column, cell in sorted(item.items())}
    return [
        f"{name}={fold(cell) if number_of(cell) is None else number_of(cell)}" for name, cell in cells.items()
    ]


def _keeps_its_word(item: Item) -> bool:
    if not isinstance(item, WordInSentence):
        return True
    word, sentence = (" ".join(words_of(text)) for text in item)
    return f" {word} " in f" {sentence} " if word else item.word in item.sentence
