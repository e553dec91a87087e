import pytest

from corpus.phrases import is_function_word, key_phrases

pytestmark = pytest.mark.one_machine

RATES = ["What is the exchange rate today?", "My exchange rate was wrong.", "Is the Exchange  Rate fixed?"]
CARDS = ["What is the wait for my card?", "My card was lost.", "Is the card free?"]


def test_a_group_is_named_by_what_the_others_lack():
    assert key_phrases([RATES, CARDS]) == [["exchange rate"], ["card"]]


def test_a_phrase_that_the_background_shares_names_nothing():
    assert key_phrases([CARDS], background=CARDS * 50 + RATES, count=1) == [["card"]]
    assert key_phrases([[*CARDS, *RATES]], background=CARDS * 50) == [["exchange rate"]]


def test_empty_groups_and_wordless_texts_have_no_name():
    assert key_phrases([[], ["", "12 !", "the the", "the"]]) == [[], []]


def test_other_languages_lose_their_function_words():
    german = ["Ich habe meine Karte verloren.", "Meine Karte ist nicht da."]
    assert key_phrases([german], RATES) == [["karte"]]
    assert is_function_word("Been") and is_function_word("don’t") and not is_function_word("good")
