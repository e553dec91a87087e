"""Group findings, and name each group by the rule or the words behind it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from discovery.core.items import Item, terms_of
from discovery.core.rules import NO_RULE, Rule

MIN_THEME = 2
NAME_WORDS = 3
# A word names a theme only if it is this many times as common there as in the background.
MIN_LIFT = 3.0
OTHER = "other findings"


@dataclass(frozen=True)
class Theme:
    name: str
    members: list[int]  # positions in the findings given
    rule: int = NO_RULE
    words: tuple[str, ...] = ()


def find_themes(
    findings: Sequence[Item], rule_of: Sequence[int], rules: Sequence[Rule], background: Sequence[Item] = ()
) -> list[Theme]:
    """Put each finding in exactly one theme. The largest comes first and "other findings" last.

    Findings that share a rule are named after it, and the rest are grouped by distinctive words. `rule_of`
    holds each finding's rule index or `NO_RULE`. `background` is a few hundred ordinary items of the pool,
    which show what is not distinctive; without it there are no themes by word.
    """
    terms = [terms_of(finding) for finding in findings]
    usual = Counter(term for item in background for term in terms_of(item))

    def distinctive(members: list[int], among: int) -> list[str]:
        return _distinctive_words([terms[member] for member in members], among, usual, len(background))

    themes = []
    for index, rule in enumerate(rules):
        members = [place for place, found_by in enumerate(rule_of) if found_by == index]
        if len(members) >= MIN_THEME and rule.conditions:
            themes.append(Theme(rule.name(), members, index, tuple(distinctive(members, len(members)))))
    rest = sorted(set(range(len(findings))).difference(*(theme.members for theme in themes)))
    while leading := distinctive(rest, len(rest))[:1]:
        members = [member for member in rest if leading[0] in terms[member]]
        shared = [
            w
            for w in distinctive(members, len(members))
            if 2 * sum(w in terms[m] for m in members) > len(members)
        ]
        words = tuple(dict.fromkeys(leading + shared))[:NAME_WORDS]
        themes.append(Theme("mentions " + ", ".join(f"“{word}”" for word in words), members, words=words))
        rest = [member for member in rest if leading[0] not in terms[member]]
    themes.sort(key=lambda theme: -len(theme.members))
    return [*themes, Theme(OTHER, rest)] if rest else themes


def _distinctive_words(
    group: list[set[str]], among: int, usual: Counter[str], background_size: int
) -> list[str]:
    """The best words by k ln(lift): k findings have the word, `lift` times the background's smoothed rate."""
    scores = {}
    for word, count in Counter(term for terms in group for term in terms).items():
        lift = (count / among) / ((usual[word] + 1) / (background_size + 1))
        if count >= MIN_THEME and lift >= MIN_LIFT:
            scores[word] = count * np.log(lift)
    return sorted(scores, key=lambda word: (-scores[word], word))[:NAME_WORDS]
