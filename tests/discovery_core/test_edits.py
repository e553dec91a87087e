import pytest

from discovery.core.edits import check_edit
from discovery.core.items import WordInSentence
from discovery.core.rules import Condition, Rule

FREE = Rule((Condition("has", "free"),), (Condition("has", "prize", negated=True),))
ORIGINAL = "Free entry to our weekly draw, text now"
EDIT = "Are you free for our weekly lunch on Friday or shall we leave it until next week"
LONG = " ".join(f"word{number}" for number in range(2000))


def test_a_real_rewrite_passes():
    check = check_edit(ORIGINAL, EDIT, FREE, earlier=["Feel free to call me"])
    assert check.problems == []


@pytest.mark.parametrize(
    ("edited", "earlier", "failed"),
    [
        ("Freedom at last", [], "follows_rule"),
        ("I am free, what a prize", [], "follows_rule"),
        ("FREE  entry to our weekly draw... text now!", [], "is_changed"),
        ("Free en\u200btry to our weekly draw, text now", [], "is_changed"),
        (EDIT.upper(), [EDIT], "is_new"),
        (EDIT.replace("Friday", "Monday"), ["unrelated", EDIT], "is_new"),
    ],
)
def test_each_check_fails_alone(edited, earlier, failed):
    check = check_edit(ORIGINAL, edited, FREE, earlier)
    assert [name for name, passed in vars(check).items() if not passed] == [failed]
    assert len(check.problems) == 1


def test_free_writing_needs_words_and_no_copy():
    assert not check_edit(None, "Anything", None).problems
    assert not check_edit(None, " ?! ", None).is_changed
    assert not check_edit(None, EDIT + " then", None, [EDIT]).is_new


def test_different_small_edits_of_a_long_text_are_not_copies():
    first, second = LONG.replace("word7 ", "not "), LONG.replace("word900 ", "never ")
    assert not check_edit(LONG, second, None, [first]).problems
    assert not check_edit(LONG, first + "!", None, [first]).is_new


def test_the_word_must_stay_in_its_sentence():
    original = WordInSentence("Paris", "We flew to Paris.")
    assert not check_edit(original, WordInSentence("Paris", "Paris, my niece, flew"), None).problems
    assert not check_edit(original, WordInSentence("Paris", "A Parisian flew"), None).follows_rule


def test_rows_are_compared_by_value():
    row = {"age": 40, "job": "cook"} | {f"column {number}": "x" for number in range(20)}
    assert not check_edit(row, row | {"age": " 40.0"}, None).is_changed
    assert not check_edit(row, row | {"age": -40}, None, [row | {"age": 41}]).problems
    assert not check_edit(row, row | {"age": "41"}, None, [row | {"age": 41}]).is_new
