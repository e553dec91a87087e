"""Learn rules that separate a hunt's candidates from the rest of the pool (after Vandenhof 2019).

The tree splits on a whole rule at a time, and grows only on the side that fails it. So an item belongs to the
first rule that it meets, and nobody has to keep the branches above a rule in mind.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse

from corpus.phrases import is_function_word
from discovery.core.features import Features
from discovery.core.pool import highest
from discovery.core.rules import MAX_CONDITIONS, NO_RULE, WORD_PRESENCE, Condition, Rule

MAX_RULES = 40
MIN_SUPPORT = 5
# Most names occur only once or twice in a small pool, so a word would seldom earn a rule with five.
MIN_WORD_SUPPORT = 2
# A rule's odds of holding a candidate are at least these, and at least so many times the pool's.
LEAST_ODDS, LEAST_LIFT = 2.5, 4.0
# A further condition must keep out this many other items, and raise the bound by this much.
LEAST_KEPT_OUT, CONDITION_COST = 2, 0.01
BEAM = 8
Z = 2.6


class Branch(NamedTuple):
    """The features that an item must have and lack."""

    present: tuple[int, ...] = ()
    absent: tuple[int, ...] = ()

    def holds(self, columns: sparse.csc_array) -> np.ndarray:
        met = columns[:, list(self.present)].sum(axis=1) == len(self.present)
        return met & (columns[:, list(self.absent)].sum(axis=1) == 0)


class Refinement(NamedTuple):
    branch: Branch
    bound: float  # below zero if it is not precise enough to be a rule
    surplus: float  # the candidates that it holds beyond its share, which later conditions can refine


def wilson_lower_bound(hits: np.ndarray, trials: np.ndarray, z: float = 1.96) -> np.ndarray:
    """(k + z²/2 − z √(k (n − k) / n + z²/4)) / (n + z²), for k hits in n trials (Wilson's score interval)."""
    spread = np.sqrt(hits * (trials - hits) / np.maximum(trials, 1) + z**2 / 4)
    return (hits + z**2 / 2 - z * spread) / (trials + z**2)


def learn_rules(
    features: Features, is_candidate: np.ndarray, max_rules: int = MAX_RULES
) -> tuple[list[Rule], np.ndarray]:
    """The rules in order, and for each item the index of the first that it meets, or `NO_RULE`."""
    search, rules = _Search(features, is_candidate), list[Rule]()
    rule_of = np.full(len(is_candidate), NO_RULE)
    while len(rules) < max_rules and (branch := search.best(rule_of == NO_RULE)):
        met = branch.holds(search.columns)
        rule_of[met & (rule_of == NO_RULE)] = len(rules)
        hits = int(is_candidate[rule_of == len(rules)].sum())
        precision, coverage = float(is_candidate[met].mean()), hits / int(is_candidate.sum())
        rules.append(Rule(*parts_of(branch, search.conditions), precision, coverage, hits))
    return rules, rule_of


def parts_of(
    branch: Branch, conditions: list[Condition]
) -> tuple[tuple[Condition, ...], tuple[Condition, ...]]:
    """A rule's conditions and exclusions, without those that go without saying."""
    wanted = sorted((conditions[feature] for feature in branch.present), key=lambda p: p.test != "word_is")
    excluded = [conditions[feature].opposite() for feature in branch.absent]

    def needed(parts: list[Condition]) -> tuple[Condition, ...]:
        return tuple(part for part in parts if not any(_implies(other, part) for other in wanted + excluded))

    return needed(wanted), needed(excluded)


class _Search:
    """A beam search for the conditions whose share of candidates has the highest lower confidence bound."""

    def __init__(self, features: Features, is_candidate: np.ndarray) -> None:
        usable = [place for place, part in enumerate(features.conditions) if _is_telling(part)]
        self.conditions = [features.conditions[place] for place in usable]
        self.matrix = features.matrix[:, usable]
        self.columns, self.is_candidate = self.matrix.tocsc(), is_candidate
        is_about_words = any(part.test == "word_is" for part in self.conditions)
        self.least_hits = MIN_WORD_SUPPORT if is_about_words else MIN_SUPPORT
        self.least_odds = max(LEAST_ODDS, LEAST_LIFT * is_candidate.sum() / max((~is_candidate).sum(), 1))

    def best(self, is_left: np.ndarray) -> Branch | None:
        beam, best, highest_bound = [Branch()], None, 0.0
        for length in range(MAX_CONDITIONS):
            found = [longer for branch in beam for longer in self._refinements(branch, is_left)]
            surest = sorted(found, key=lambda one: -one.bound)[:BEAM]
            widest = sorted(found, key=lambda one: -one.surplus)[:BEAM]
            if surest and (bound := surest[0].bound - CONDITION_COST * length) > highest_bound:
                best, highest_bound = surest[0].branch, bound
            beam = list(dict.fromkeys(one.branch for one in surest + widest))
        return best

    def _refinements(self, branch: Branch, is_left: np.ndarray) -> Iterator[Refinement]:
        """The most promising further conditions. A rule begins with something that is there to see."""
        rows = np.flatnonzero(is_left & branch.holds(self.columns))
        block, is_hit = self.matrix[rows], self.is_candidate[rows]
        size, all_hits = len(rows), int(is_hit.sum())
        having = is_hit.astype(float) @ block, np.ones(size) @ block
        sides = [having, (all_hits - having[0], size - having[1])] if branch.present else [having]
        for is_absent, (hits, trials) in enumerate(sides):
            misses, surplus = trials - hits, hits - trials * all_hits / max(size, 1)
            helps = (hits >= self.least_hits) & (size - all_hits - misses >= LEAST_KEPT_OUT) & (surplus > 0)
            useful = np.flatnonzero(helps)
            is_precise = hits[useful] >= self.least_odds * misses[useful]
            bounds = np.where(is_precise, wilson_lower_bound(hits[useful], trials[useful], Z), -1.0)
            for place in np.union1d(highest(bounds, BEAM), highest(surplus[useful], BEAM)):
                feature, bound = int(useful[place]), float(bounds[place])
                if is_absent:
                    yield Refinement(branch._replace(absent=(*branch.absent, feature)), bound, 0.0)
                else:
                    longer = branch._replace(present=(*branch.present, feature))
                    yield Refinement(longer, bound, surplus[feature])


def _is_telling(part: Condition) -> bool:
    """“Has ‘been’” tells a person nothing. The hunted word itself and a table's cells always do."""
    word = str(part.value)
    is_stray_letter = len(word) == 1 and word.isascii() and word.isalpha()
    return part.test not in WORD_PRESENCE or not (is_function_word(word) or is_stray_letter)


def _implies(strong: Condition, weak: Condition) -> bool:
    """Whether `weak` goes without saying, as "age is above 30" does after "age is above 40"."""
    same_subject = (strong.test, strong.column) == (weak.test, weak.column)
    if strong == weak or not same_subject or strong.test in WORD_PRESENCE:
        return False
    if strong.test != "above":
        return weak.negated and not strong.negated
    return strong.negated == weak.negated and (float(strong.value) < float(weak.value)) == strong.negated
