import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binomtest

from discovery.core.features import features_of
from discovery.core.items import WordInSentence, words_of
from discovery.core.rules import MAX_CONDITIONS, NO_RULE, Condition, Rule, rule_for
from discovery.core.trees import learn_rules, wilson_lower_bound

WORDS = ["free", "Call", "now", "lunch", "don’t", "猫"]
texts = st.lists(st.sampled_from(WORDS), max_size=4).map(" ".join)
words = st.builds(WordInSentence, st.sampled_from([*WORDS, ","]), texts)
rows = st.fixed_dictionaries(
    {
        "age": st.sampled_from([18, "30", 45.5, 70, 70, None]),
        "job": st.sampled_from(["cook", " cook", "pilot", "nurse", None]),
    }
)


def learn(items, is_candidate):
    return learn_rules(features_of(items), np.array(is_candidate))


def has(word, negated=False):
    return Condition("has", word, negated=negated)


@pytest.mark.parametrize("kind", [texts, words, rows], ids=["texts", "words", "rows"])
@settings(max_examples=20, deadline=None, derandomize=True, database=None)
@given(data=st.data())
def test_rules_are_short_and_report_their_true_figures(kind, data):
    groups = data.draw(st.lists(st.tuples(kind, st.booleans()), min_size=4, max_size=15))
    items = [item for item, _ in groups] * 8
    is_candidate = np.array([candidate for _, candidate in groups] * 8)
    rules, rule_of = learn(items, is_candidate)

    assert [rule_for(item, rules) for item in items] == rule_of.tolist()
    for index, rule in enumerate(rules):
        assert rule.conditions and rule.is_short
        assert rule.precision == pytest.approx(is_candidate[list(map(rule.covers, items))].mean())
        assert rule.precision > 0.7
        assert rule.coverage == pytest.approx(is_candidate[rule_of == index].sum() / is_candidate.sum())
        assert Rule.from_json(json.loads(json.dumps(rule.to_json()))) == rule


def test_a_function_word_makes_no_rule_however_well_it_would_do():
    items = ["been prize"] * 20 + ["been lunch"] * 3 + ["lunch"] * 40
    rules, _ = learn(items, ["been" in item for item in items])
    assert [rule.name() for rule in rules] == ["has “prize”"]


def test_a_rule_has_only_the_exclusions_that_it_needs():
    items = ["prize"] * 60 + ["free"] * 30 + ["free lunch"] * 30 + ["lunch", "home"] * 40
    rules, _ = learn(items, [True] * 90 + [False] * 110)
    assert [rule.name() for rule in rules] == ["has “prize”", "has “free” and does not have “lunch”"]


def test_a_stored_rule_from_before_labels_still_opens():
    stored = Rule((has("free"),), tuple(has(word, negated=True) for word in "abcd"), 0.9, 0.5, 7).to_json()
    del stored["label"]
    rules = [Rule.from_json(stored)]
    assert (rules[0].name(), rule_for("free", rules, "spam"), rule_for("free d", rules)) == (
        "has “free”",
        0,
        -1,
    )


def test_wilson_bound_agrees_with_scipy():
    for hits, trials in [(0, 4), (5, 5), (45, 50)]:
        expected = binomtest(hits, trials).proportion_ci(method="wilson").low
        assert wilson_lower_bound(np.array(hits), np.array(trials)) == pytest.approx(expected, abs=1e-4)


def test_a_common_nearly_pure_word_beats_a_rare_pure_one():
    items = ["rare common"] * 5 + ["common"] * 100 + ["other"] * 200
    rules, _ = learn(items, [True] * 100 + [False] * 205)
    assert [rule.describe() for rule in rules] == ["has “common”"]


def test_a_planted_pair_is_found_and_a_stray_candidate_has_no_rule():
    items = ["free call"] * 30 + ["free lunch"] * 30 + ["call mum"] * 40 + ["odd"]
    rules, rule_of = learn(items, [True] * 30 + [False] * 70 + [True])
    assert [set(rule.conditions) for rule in rules] == [{has("free"), has("call")}]
    assert (rules[0].precision, rules[0].candidates, rule_of[-1]) == (1.0, 30, NO_RULE)


def test_rules_stay_short_when_the_truth_is_long():
    present = np.random.default_rng(0).random((3000, 4)) < 0.8
    items = [" ".join(np.array(["red", "green", "blue", "pink"])[row]) for row in present]
    rules, _ = learn(items, present.all(axis=1))
    assert max(len(rule.conditions) for rule in rules) == MAX_CONDITIONS


def test_a_word_is_told_apart_from_its_sentence():
    sentences = ["Paris is big"] * 20 + ["Paris Hilton is here"] * 20
    items = [WordInSentence(word, sentence) for sentence in sentences for word in sentence.split()]
    (rule,), _ = learn(items, [word == "Paris" and "big" in sentence for word, sentence in items])
    assert rule.describe() == "the word is “paris” and the sentence has “big”"


def test_a_table_rule_has_a_category_and_a_threshold():
    items = [{"age": str(age), "job": job} for age in (20, 30, 40, 50) for job in ("cook", "pilot")] * 10
    (rule,), _ = learn(items, [row["job"] == "pilot" and int(row["age"]) > 30 for row in items])
    assert set(rule.conditions) == {Condition("above", 30, "age"), Condition("equals", "pilot", "job")}
    assert rule.covers({"age": 31, "job": "pilot"})
    assert not any(rule.covers({"age": age, "job": "pilot"}) for age in (30, "old", "inf", None))


def test_a_far_exclusion_is_shown_only_once_it_is_broken():
    rule = Rule((has("free"),), tuple(has(word, negated=True) for word in "abcdefg"))
    assert [(tick.condition.value, tick.met) for tick in rule.ticks("FREE!")] == [
        (word, True) for word in ["free", "a", "b", "c"]
    ]
    assert [tick.condition.value for tick in rule.ticks("freedom g") if not tick.met] == ["free", "g"]
    assert rule.describe() == "has “free” and does not have “a”, “b”, “c” or 4 other words"


def test_marks_point_into_the_unchanged_text():
    text = "İİ 😀 Don’t be FREE, freedom"
    marks = Rule((has("free"), has("don't"))).marks(text)
    assert [text[start:end] for start, end in marks] == ["Don’t", "FREE"]


def test_words_are_found_in_other_scripts():
    assert words_of("हिन्दी ＦＲＥＥ 好吃ok") == ["हिन्दी", "free", "好", "吃", "ok"]


def test_a_name_needs_two_candidates_for_a_rule_and_a_text_needs_five():
    sentences = ["we left Oslo early", "they say Oslo is cold"] + ["they left early , we say"] * 20
    items = [WordInSentence(word, sentence) for sentence in sentences for word in sentence.split()]
    assert [rule.name() for rule in learn(items, [word == "Oslo" for word, _ in items])[0]] == [
        "the word is “oslo”"
    ]
    assert not learn(sentences, ["Oslo" in sentence for sentence in sentences])[0]
