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
MIN_LIFT = 4.0
# Among hundreds of words some repeat by chance, so a log-likelihood ratio of this size is needed too.
MIN_EVIDENCE = 3.0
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

    def distinctive(members: list[int]) -> list[str]:
        return _distinctive_words([terms[member] for member in members], usual)

    themes = []
    for index, rule in enumerate(rules):
        members = [place for place, found_by in enumerate(rule_of) if found_by == index]
        if len(members) >= MIN_THEME and rule.conditions:
            themes.append(Theme(rule.name(), members, index, tuple(distinctive(members)[:NAME_WORDS])))
    rest = sorted(set(range(len(findings))).difference(*(theme.members for theme in themes)))
    for leading in distinctive(rest):
        members = [member for member in rest if leading in terms[member]]
        if len(members) < MIN_THEME:
            continue
        counts = Counter(term for member in members for term in terms[member])
        shared = [word for word in distinctive(members) if counts[word] > len(members) / 2]
        words = tuple(dict.fromkeys([leading, *shared]))[:NAME_WORDS]
        themes.append(Theme("mentions " + ", ".join(f"“{word}”" for word in words), members, words=words))
        rest = [member for member in rest if leading not in terms[member]]
    themes.sort(key=lambda theme: -len(theme.members))
    return [*themes, Theme(OTHER, rest)] if rest else themes


def _distinctive_words(group: list[set[str]], usual: Counter[str]) -> list[str]:
    """Words, best first by the Poisson log-likelihood ratio k ln(k / e) − (k − e).

    k findings have the word, and e would at the background's rate. The rate is per word and not per item, or
    every small word would stand out in findings that are merely long.
    """
    counts = Counter(term for terms in group for term in terms)
    scale = counts.total() / (usual.total() + 1)
    evidence = {}
    for word, count in counts.items():
        expected = (usual[word] + 1) * scale
        if count >= max(MIN_THEME, MIN_LIFT * expected):
            evidence[word] = count * np.log(count / expected) - (count - expected)
    strong = [word for word in evidence if evidence[word] >= MIN_EVIDENCE]
    return sorted(strong, key=lambda word: (-evidence[word], word))
