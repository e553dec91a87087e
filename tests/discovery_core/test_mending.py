import numpy as np
import pytest

from discovery.core.mending import Effect, Lessons, Mender, held_back_labels, helps


def lessons(rng, signal, rows=600, answered=150):
    """A model that is wrong one time in five, at random, about vectors that show the truth by `signal`."""
    truth = rng.integers(3, size=rows)
    vectors = (signal * np.eye(12)[truth] + rng.normal(size=(rows, 12))).astype(np.float32)
    said = np.where(rng.random(rows) < 0.2, (truth + 1) % 3, truth)
    known = np.where(np.arange(rows) < answered, truth, -1)
    return Lessons(vectors, said, np.full(rows, 0.95), known, np.zeros(rows, bool), np.arange(rows)), truth


def test_a_stored_mender_mends_text_that_it_has_not_seen():
    rng = np.random.default_rng(0)
    mender = Mender.fit(lessons(rng, 4)[0], 3, rng)
    new, truth = lessons(rng, 4)
    given, chances = Mender.from_bytes(mender.to_bytes())(new)
    effect = Effect.of(new.said, given, truth)
    assert effect.mended > 0.7 * effect.errors and effect.made < 0.2 * effect.mended
    assert np.array_equal(chances, mender(new)[1])


@pytest.mark.parametrize(("signal", "expected"), [(4, True), (0, False)])
def test_only_a_fix_that_generalises_is_seen_to_help(signal, expected):
    rng = np.random.default_rng(1)
    taught, truth = lessons(rng, signal)
    effect = Effect.of(taught.said[:150], held_back_labels(taught, 3, rng)[:150], truth[:150])
    assert helps(effect, effect) == expected


def test_copies_of_a_text_are_held_back_together():
    rng = np.random.default_rng(2)
    truth, copies = (np.arange(30) < 10).astype(int), np.repeat(np.arange(30), 8)
    vectors = rng.normal(size=(30, 100)).astype(np.float32)[copies]

    def mended(family):
        taught = Lessons(vectors, 0 * copies, np.full(240, 0.95), truth[copies], np.zeros(240, bool), family)
        return Effect.of(taught.said, held_back_labels(taught, 2, rng), taught.truth).mended

    assert mended(copies) < 40 < 70 < mended(np.arange(240))


def test_the_random_sample_can_forbid_a_fix():
    searched = Effect(200, 60, 30, 5)
    assert helps(Effect(40, 3, 0, 1), searched) and not helps(Effect(40, 3, 1, 3), searched)
