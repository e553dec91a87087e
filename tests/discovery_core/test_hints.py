import random

import pytest

from discovery.core.items import words_of
from discovery.hints.core import leaning, templates
from discovery.hints.core.authorship import author_of

ORIGINAL = "A fine, warm film."
PROPOSAL = 'I hoped to say "A fine, warm film." Sadly, I cannot.'


@pytest.mark.parametrize(
    ("edit", "author"),
    [
        (PROPOSAL, "machine"),
        (f" {PROPOSAL.upper()} ,,, !", "machine"),
        (" ".join(PROPOSAL), "machine"),
        (PROPOSAL.replace("a", "á\u200b"), "machine"),
        (PROPOSAL.replace("cannot", "really cannot"), "machine"),
        (PROPOSAL.replace("cannot", "slept through all of it"), "both"),
        ("A fine, warm film, if you are asleep.", "person"),
        ("Fine weather would be a better use of the day.", "person"),
    ],
)
def test_only_a_change_of_words_makes_a_proposal_ones_own(edit, author):
    assert author_of(edit, ORIGINAL, ["Nobody calls it a fine, warm film.", PROPOSAL]) == author


def test_a_small_edit_of_ones_own_is_not_taken_for_a_small_proposal():
    assert author_of("A fine, limp film.", ORIGINAL, ["A fine, cold film."]) == "person"
    assert author_of("A fine cold film!", ORIGINAL, ["A fine, cold film."]) == "machine"


def test_probes_are_few_and_leave_the_word_in_question_whole():
    rng = random.Random(0)
    for _ in range(200):
        parts = rng.choices(["it's ", "好", "naïve, ", "😀", "\n", "x "], k=rng.choice([0, 1, 5, 900]))
        before = "".join(parts[: rng.randint(0, len(parts))]) + " "
        text, kept = f"{before}May {''.join(parts)}", (len(before), len(before) + 3)
        gaps = leaning.probes(text, kept)
        assert len(gaps) <= leaning.MOST_PROBES + 1
        assert [word for gap in gaps for word in words_of(text[slice(*gap)])] == [
            word for word in words_of(text) if word != "may"
        ]
        for gap in gaps:
            shorter, span = leaning.without(text, gap, kept)
            assert shorter[slice(*span)] == "May" and len(shorter) < len(text)


def test_a_fall_that_the_confidence_hides_still_counts_and_a_rise_is_neither():
    gaps = [(0, 1), (2, 3), (4, 5)]
    assert leaning.leaning(gaps, 0.9999, [0.999, 0.9999, 1.0]) == ([(0, 1)], [(2, 3)])


def test_templates_keep_every_word_and_leave_alone_what_a_model_would_not_read_to_the_end():
    edits = templates.rewordings("It's a {0} \\1 gift")
    assert len(edits) == len(templates.FRAMES) + len(templates.HEDGES)
    assert all({"it's", "0", "a", "1", "gift"} < set(words_of(edit)) for edit in edits)
    assert templates.rewordings("word " * 300) == []
