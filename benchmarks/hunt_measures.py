"""How one strategy's findings compare with another's, and one tree's rules with another's."""

from collections.abc import Callable, Iterator
from itertools import islice
from statistics import mean
from typing import NamedTuple

import numpy as np
from sklearn.tree import DecisionTreeClassifier

from corpus.phrases import is_function_word
from discovery.core.features import Features, features_of
from discovery.core.pool import unit_length
from discovery.core.rules import MAX_CONDITIONS, NO_RULE, Rule, rule_for
from discovery.core.trees import MAX_RULES, MIN_SUPPORT, Branch, learn_rules, parts_of, wilson_lower_bound

MOST_EXCLUSIONS, PRECISE_ENOUGH = 60, 0.8


def discovery_ratio(errors_found: int, confidence: np.ndarray) -> float | None:
    """Errors found over the Σ(1 − confidence) that the model expected among the items tried.

    None if it expected none.
    """
    expected = float((1 - np.asarray(confidence)).sum())
    return errors_found / expected if expected > 0 else None


def variety(embeddings: np.ndarray) -> float:
    """The effective number of different findings: 1 if all are copies, n if n are unrelated, 0 for none.

    exp(−Σ λ ln λ) over the eigenvalues λ of the findings' cosine matrix divided by n, known as the Vendi
    score. It cannot exceed the number of dimensions.
    """
    if not len(embeddings):
        return 0.0
    eigenvalues = np.linalg.svd(unit_length(embeddings.astype(float)), compute_uv=False) ** 2
    shares = eigenvalues[eigenvalues > 1e-12] / eigenvalues.sum()
    return float(np.exp(-(shares * np.log(shares)).sum()))


def gini_rules(features: Features, is_candidate: np.ndarray) -> list[Rule]:
    """The leaves of scikit-learn's Gini tree in which most items are candidates."""
    model = DecisionTreeClassifier(min_samples_leaf=MIN_SUPPORT, max_leaf_nodes=2 * MAX_RULES, random_state=0)
    tree = model.fit(features.matrix, is_candidate).tree_

    def walk(node: int, branch: Branch) -> Iterator[Branch]:
        if tree.children_left[node] < 0:
            yield branch
            return
        feature = int(tree.feature[node])
        yield from walk(tree.children_right[node], branch._replace(present=(*branch.present, feature)))
        yield from walk(tree.children_left[node], branch._replace(absent=(*branch.absent, feature)))

    return _as_rules(features, is_candidate, walk(0, Branch()))


def one_word_rules(features: Features, is_candidate: np.ndarray) -> list[Rule]:
    """The leaves of a tree that splits on the one word with the highest Wilson bound, as older hunts did."""
    columns = features.matrix.tocsc()

    def grow(branch: Branch) -> Iterator[Branch]:
        while len(branch.present) < MAX_CONDITIONS and len(branch.absent) < MOST_EXCLUSIONS:
            rows = branch.holds(columns)
            share = is_candidate[rows].mean()
            hits, trials = (rows & is_candidate).astype(float) @ columns, rows.astype(float) @ columns
            bounds = np.where(hits >= MIN_SUPPORT, wilson_lower_bound(hits, trials), 0.0)
            if (branch.present and share >= PRECISE_ENOUGH) or bounds.max() <= share:
                break
            feature = int(bounds.argmax())
            yield from grow(branch._replace(present=(*branch.present, feature)))
            branch = branch._replace(absent=(*branch.absent, feature))
        yield branch

    return _as_rules(features, is_candidate, grow(Branch()))


def _as_rules(features: Features, is_candidate: np.ndarray, leaves: Iterator[Branch]) -> list[Rule]:
    columns = features.matrix.tocsc()

    def is_rule(leaf: Branch) -> bool:
        hits = is_candidate[leaf.holds(columns)]
        return any(leaf) and hits.sum() >= MIN_SUPPORT and hits.mean() > 0.5

    return [Rule(*parts_of(leaf, features.conditions)) for leaf in islice(filter(is_rule, leaves), MAX_RULES)]


SPLITS: dict[str, Callable[[Features, np.ndarray], list[Rule]]] = {
    "ours": lambda features, is_candidate: learn_rules(features, is_candidate)[0],
    "one word": one_word_rules,
    "Gini": gini_rules,
}


class RuleMeasures(NamedTuple):
    """Of all the rules together."""

    rules: float
    precision: float
    coverage: float
    unseen_precision: float  # when they are learnt on half the texts, on the other half
    conditions: float  # a rule, with its exclusions
    function_words: float  # the share of rules that ask for one


def measure_rules(split: str, texts: list[str], is_candidate: np.ndarray) -> RuleMeasures:
    def covered(rules: list[Rule], some: list[str]) -> np.ndarray:
        return np.array([rule_for(text, rules) != NO_RULE for text in some])

    rules = SPLITS[split](features_of(texts), is_candidate)
    of_half = SPLITS[split](features_of(texts[::2]), is_candidate[::2])
    is_covered = covered(rules, texts)
    return RuleMeasures(
        len(rules),
        is_candidate[is_covered].mean(),
        is_covered[is_candidate].mean(),
        is_candidate[1::2][covered(of_half, texts[1::2])].mean(),
        mean(len(rule.conditions + rule.exclusions) for rule in rules),
        mean(any(is_function_word(str(part.value)) for part in rule.conditions) for rule in rules),
    )
