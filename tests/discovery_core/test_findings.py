import numpy as np
import pytest

from benchmarks.hunt_measures import discovery_ratio, variety
from discovery.core.measures import utility
from discovery.core.pool import unit_length
from discovery.core.themes import find_themes


def test_themes_are_the_places_where_findings_lie_thick_and_share_no_row():
    rng = np.random.default_rng(0)
    topic = np.arange(600) % 12
    points = unit_length(np.eye(16)[topic] + rng.normal(0, 0.1, (600, 16)))
    found = np.r_[np.flatnonzero(topic == 3)[:20], np.flatnonzero(topic == 7)[:10], 0, 1, 2]
    first, second = find_themes(points, found)
    assert set(topic[first[:40]]) == {3} and set(topic[second[:40]]) == {7}
    assert not set(first) & set(second)
    assert find_themes(points, found[:3]) == find_themes(points, found[:0]) == []


def test_variety_counts_different_findings():
    assert variety(np.empty((0, 4))) == 0
    assert variety(np.ones((5, 4))) == pytest.approx(1)
    assert variety(3 * np.eye(4)) == pytest.approx(4)
    assert variety(np.eye(4)[[0, 0, 0, 1, 1, 1]]) == pytest.approx(2)


def test_utility_is_errors_less_costs():
    steps = [("identify", True), ("reject", False), ("modify", True), ("modify", False)]
    assert [utility(*step) for step in steps] == pytest.approx([0.98, -0.02, 0.8, -0.2])


def test_discovery_ratio_needs_some_expected_errors():
    assert discovery_ratio(3, np.full(10, 0.9)) == pytest.approx(3)
    assert discovery_ratio(3, np.ones(10)) is None
