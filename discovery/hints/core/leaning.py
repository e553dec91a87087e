"""Which words a model leans on: each is left out in turn, and the model is asked again."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from discovery.core.items import word_spans, words_of

Span = tuple[int, int]

# A long text is left out in runs of words, so that it costs no more than this many questions and characters.
MOST_PROBES, FEWEST_PROBES = 32, 6
MOST_CHARACTERS = 12_000
# Falls in the log-odds of the label, since the confidence itself hardly moves near 1.
LEANS_FROM, IGNORES_BELOW = 0.4, 0.1
SHARE_OF_LARGEST = 1 / 3
SUREST = 1 - 1e-6


class Leaning(NamedTuple):
    leaned_on: list[Span]
    ignored: list[Span]


def probes(text: str, kept: Span | None = None) -> list[Span]:
    """The stretches to leave out. None touches `kept`, the word that the model is asked about."""
    words = word_spans(text, set(words_of(text)))
    if len(words) < 2:
        return []
    most = min(MOST_PROBES, max(FEWEST_PROBES, MOST_CHARACTERS // len(text)))
    size = math.ceil(len(words) / most)
    sides = [words]
    if kept:
        sides = [[word for word in words if word[1] <= kept[0]], [w for w in words if w[0] >= kept[1]]]
    runs = (side[first : first + size] for side in sides for first in range(0, len(side), size))
    return [(run[0][0], run[-1][1]) for run in runs]


def without(text: str, gap: Span, kept: Span | None = None) -> tuple[str, Span | None]:
    """The text with a stretch left out, and where `kept` then is."""
    start, end = gap
    end += text[end : end + 1] == " " and text[start - 1 : start] in ("", " ")
    if kept and kept[0] >= end:
        kept = (kept[0] - end + start, kept[1] - end + start)
    return text[:start] + text[end:], kept


def leaning(gaps: Sequence[Span], chance: float, chances_without: Sequence[float]) -> Leaning:
    """The chances are those of the label. A word that argues against it is in neither list."""
    falls = [_log_odds(chance) - _log_odds(other) for other in chances_without]
    enough = max(LEANS_FROM, SHARE_OF_LARGEST * max(falls, default=0))
    return Leaning(
        [gap for gap, fall in zip(gaps, falls, strict=True) if fall >= enough],
        [gap for gap, fall in zip(gaps, falls, strict=True) if abs(fall) < IGNORES_BELOW],
    )


def _log_odds(chance: float) -> float:
    chance = min(max(chance, 1 - SUREST), SUREST)
    return math.log(chance / (1 - chance))
