import numpy as np
import pytest

from labeling.core import alarms
from labeling.core.novelty import new_groups
from labeling.core.resemblance import next_to_ask
from labeling.core.sampled_share import Outcome, Sample

RIGHT, WRONG, UNKNOWN, WAITING = Outcome


def sample_of(hits, population):
    return Sample([RIGHT if hit else WRONG for hit in hits], population)


@pytest.mark.parametrize("right", [100, 170, 196])
def test_an_interval_covers_at_every_look_and_is_no_wider_than_it_need_be(right):
    rng, truth = np.random.default_rng(right), np.arange(200) < right
    samples = [sample_of(rng.permutation(truth)[:60], 200) for _ in range(60)]
    low, high = np.array([(one.at_least(0.1), one.at_most(0.1)) for one in samples]).T
    assert (low > right / 200 + 1e-9).mean() <= 0.15 and (high < right / 200 - 1e-9).mean() <= 0.15
    assert (high - low).mean() < 0.25
    # It only narrows, so whatever covers at the last look covered at each earlier one.
    looks = [Sample(samples[0].outcomes[:count], 200) for count in range(61)]
    assert (np.diff([one.at_least(0.1) for one in looks]) >= 0).all()
    assert (np.diff([one.at_most(0.1) for one in looks]) <= 0).all()


def test_a_whole_population_is_known_exactly_and_a_skip_could_be_either():
    whole = sample_of([True] * 7 + [False] * 3, 10)
    assert (whole.at_least(1e-6), whole.at_most(1e-6)) == pytest.approx((0.7, 0.7))
    skipped = Sample([RIGHT] * 7 + [WRONG, UNKNOWN, UNKNOWN], 10)
    assert (skipped.at_least(1e-6), skipped.at_most(1e-6)) == pytest.approx((0.7, 0.9))


def test_errors_found_outside_the_draws_raise_an_alarm_once_they_are_too_many():
    def is_alarming(wrong):
        return alarms.is_alarming(Sample([WAITING, *[WRONG] * wrong], 100), floor=0.9)

    assert is_alarming(25) and not is_alarming(18)


def test_easy_checks_behind_a_late_one_are_no_draws():
    assert Sample([RIGHT] * 40, 1000).at_least(0.025) > 0.85
    assert Sample([WAITING] + [RIGHT] * 40, 1000).at_least(0.025) == pytest.approx(0.04)


def test_looking_after_every_check_raises_no_false_alarm_and_a_fall_raises_one():
    rng = np.random.default_rng(0)
    steady, fallen = ([sample_of(rng.random(150) < rate, 200) for _ in range(300)] for rate in (0.9, 0.65))
    assert sum(alarms.is_alarming(one, 0.9) for one in steady) <= 2
    assert all(alarms.is_alarming(one, 0.9) for one in fallen[:50])
    # The usual test at 5%, repeated at each look, would have cried wolf.
    counts, wrong = (
        np.arange(1, 151),
        np.cumsum([[one == WRONG for one in s.outcomes] for s in steady], axis=1),
    )
    assert (wrong > 0.1 * counts + 1.645 * np.sqrt(0.09 * counts))[:, 20:].any(axis=1).mean() > 0.15


def clouds(rng, sizes):
    middles = np.random.default_rng(0).normal(size=(len(sizes), 32))
    return np.concatenate(
        [one + 0.5 * rng.normal(size=(size, 32)) for one, size in zip(middles, sizes, strict=True)]
    )


def test_two_new_topics_are_found_apart_a_known_one_never_and_a_grown_one_seldom():
    rng = np.random.default_rng(1)
    earlier, batch = clouds(rng, [80] * 10 + [0, 0]), clouds(rng, [12] * 10 + [30, 20])
    found = [np.split(group.depth(batch) >= 0, [120, 150]) for group in new_groups(earlier, batch)]
    assert sorted((first.sum(), second.sum()) for _, first, second in found) == [(0, 20), (30, 0)]
    assert all(known.sum() <= 3 for known, *_ in found)
    assert not any(new_groups(earlier, clouds(rng, [12] * 10 + [0, 0])) for _ in range(10))
    assert sum(bool(new_groups(earlier, clouds(rng, [40] + [12] * 9 + [0, 0]))) for _ in range(10)) <= 3


@pytest.mark.parametrize("hits", [0, 3, 60])
def test_waves_reach_every_hit_at_the_head_and_stop_soon_after(hits):
    truth, is_answered = np.arange(500) < hits, np.zeros(500, dtype=bool)
    while len(wave := next_to_ask(truth & is_answered, is_answered)):
        is_answered[wave] = True
    assert is_answered[truth].all() and is_answered.sum() <= 1.5 * hits + 5
