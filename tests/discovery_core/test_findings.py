import numpy as np
import pytest

from benchmarks.hunt_measures import discovery_ratio, variety
from discovery.core.measures import cumulative_utility
from discovery.core.rules import NO_RULE, Condition, Rule
from discovery.core.themes import OTHER, find_themes

RULES = [Rule((Condition("has", word),)) for word in ("free", "win")]
BACKGROUND = [f"the message number {number}" for number in range(200)]


def test_themes_are_named_by_rule_then_by_distinctive_words():
    findings = [
        "free tonight",
        "free later",
        "win the game",
        "the late train",
        "late train again",
        "the train",
    ]
    themes = find_themes(findings, [0, 0, 1, NO_RULE, NO_RULE, NO_RULE], RULES, BACKGROUND)
    assert [(theme.name, theme.members, theme.rule) for theme in themes] == [
        ("mentions “train”, “late”", [3, 4, 5], NO_RULE),
        ("has “free”", [0, 1], 0),
        (OTHER, [2], NO_RULE),
    ]


def test_a_word_that_is_common_everywhere_makes_no_theme():
    assert [theme.name for theme in find_themes(["the cat", "the dog"], [NO_RULE] * 2, [], BACKGROUND)] == [
        OTHER
    ]


def test_no_findings_have_no_themes():
    assert find_themes([], [], RULES) == []


def test_variety_counts_different_findings():
    assert variety(np.empty((0, 4))) == 0
    assert variety(np.ones((5, 4))) == pytest.approx(1)
    assert variety(3 * np.eye(4)) == pytest.approx(4)
    assert variety(np.eye(4)[[0, 0, 0, 1, 1, 1]]) == pytest.approx(2)


def test_utility_is_errors_less_costs():
    steps = [("identify", True), ("reject", False), ("modify", True), ("modify", False)]
    assert cumulative_utility(steps) == pytest.approx([0.98, 0.96, 1.76, 1.56])


def test_discovery_ratio_needs_some_expected_errors():
    assert discovery_ratio(3, np.full(10, 0.9)) == pytest.approx(3)
    assert discovery_ratio(3, np.ones(10)) is None
