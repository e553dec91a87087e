import numpy as np
import pytest

from discovery.core.rate import Tally


def hunted(rng, size, errors, steps, share):
    """The truth of each step, in a hunt whose search finds errors five times as often as chance."""
    is_drawn, found, left = rng.random(steps) < share, np.zeros(steps), errors
    for step in range(steps):
        weight = 1 if is_drawn[step] else 5
        found[step] = rng.random() < weight * left / (weight * left + size - step - left)
        left -= found[step]
    return is_drawn, found


@pytest.mark.parametrize("errors", [8, 60, 300])
def test_the_interval_misses_no_more_often_than_it_may_and_is_not_vacuous(errors):
    rng, ranges, estimates = np.random.default_rng(errors), [], []
    for _ in range(120):
        is_drawn, found = hunted(rng, 600, errors, 200, 0.4)
        tally = Tally(600, is_drawn, found, found)
        ranges.append(tally.errors(level=0.6))
        estimates.append(tally.estimate(found, np.ones(200, dtype=bool)))
    low, high = np.array(ranges).T
    assert np.mean(low > errors) <= 0.2 and np.mean(high < errors) <= 0.2
    assert np.median(high - low) < 120
    assert np.mean(estimates) == pytest.approx(errors, rel=0.1, abs=2)


def test_taking_the_search_for_draws_would_miss():
    _, found = hunted(np.random.default_rng(0), 600, 60, 200, 0.2)
    assert Tally(600, np.ones(200, dtype=bool), found, found).errors().low > 60


def test_what_is_not_settled_can_only_widen_the_interval():
    rng = np.random.default_rng(1)
    for _ in range(30):
        is_drawn, found = hunted(rng, 400, 80, 120, 0.5)
        waits = rng.random(120) < np.where(found, *rng.random(2))
        settled = Tally(400, is_drawn, found, found).errors()
        waiting = Tally(400, is_drawn, found * ~waits, np.maximum(found, waits)).errors()
        assert waiting.low <= settled.low and waiting.high >= settled.high


def test_without_draws_only_counting_bounds_it():
    found = np.array([1.0, 0, 1])
    assert Tally(10, np.zeros(3, dtype=bool), found, found).errors() == (2, 9)
    assert Tally(3, np.ones(3, dtype=bool), found, found).errors() == (2, 2)
    assert Tally(10, np.zeros(0, dtype=bool), found[:0], found[:0]).errors() == (0, 10)
