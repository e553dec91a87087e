"""Hunts of every label at once, of models that give several labels, and of a prompt."""

import pytest
from django.core.management.base import CommandError

from discovery import claims, editing, hunters, hunts, known, steps, training_set, voting
from discovery.cases import case_of
from discovery.findings import suite_entries
from discovery.hints.terms import gives_hints
from discovery.models import Hunt
from discovery.rates.theming import _names
from inference.kinds import MULTILABEL
from inference.prompting import drafting
from inference.sources.base import Case
from jobs.errors import Refusal
from jobs.progress import silent
from tests.discovery import people, spam
from tests.prompting.helpers import INSTRUCTION, MockEndpoint, completion, names_of, reviews, trips, truth_of
from tests.shortcuts import json_lines, run

MISSED = ["Urgent prize waiting, ring 0800", "You have won, ring 0900"]
TOPICS = [
    {"text": f"The {first} and the {second} at place {n}", "labels": [first, second]}
    for n in range(6)
    for first, second in [("food", "price"), ("food", "staff"), ("price", "staff")]
]


def started(project, model, *aim):
    return Hunt.objects.get(pk=run("start_hunt", project.name, model, *aim).strip())


def step_on(hunter, text, label):
    """Reject steps until this one comes."""
    while True:
        step = steps.next_step(hunter)
        if (case_of(hunter.hunt, step.candidate).text, step.aimed.critical) == (text, label):
            return step
        steps.answer(step, "reject")


def test_all_labels_from_the_page_to_paid_votes_and_a_suite(make_project, endpoint, owner, client, jsonl):
    truth = spam.TRUTH | dict.fromkeys(MISSED, "spam")
    texts = [*spam.SPAM[:8], *spam.HAM[:6], *MISSED, spam.BLIND_SPOT[0]]
    project = make_project([{"text": text, "label": truth[text]} for text in texts], unlabeled=True)
    hunt = hunts.create_hunt(project, "endpoint", "filter")
    client.force_login(owner)
    page = client.post(hunt.get_absolute_url(), {"critical": "", "percent": 90}, follow=True)
    assert "<strong>17</strong> labels" in page.text
    hunt.refresh_from_db()
    assert {(rule.label, rule.name()) for rule in hunt.rules} >= {("spam", "has “free”")}
    with pytest.raises(Refusal, match="Free writing"):
        hunts.start(hunt, {"variants": ["free"]}, {})
    hunts.start(hunt, {"votes_each": 3}, {"budget": 5000})

    finder = hunters.team_hunter(hunt, owner)
    while step := steps.next_step(finder):
        text = case_of(hunt, step.candidate).text
        if text == MISSED[0]:
            assert "Identify: it is already spam" in client.get(people.page(hunt, "hunt-work")).text
        if text == spam.HAM[0]:
            with pytest.raises(Refusal, match="still say “ham”"):
                steps.answer(step, "modify", Case(f"{text} for a free prize"))
        steps.answer(step, "reject" if truth[text] == step.candidate.label else "identify")
    voters = [people.arrive(hunt, name) for name in "ab"]
    for voter in voters:
        while vote := voting.next_vote(voter):
            voting.cast(vote, truth[case_of(hunt, vote.step.candidate).text])
    assert [people.pay(voter) for voter in voters] == [(0, 6)] * 2

    suite = list(suite_entries(hunt))
    assert {(row["text"], row["critical"], row["label"]) for row in suite} == {
        (spam.BLIND_SPOT[0], "spam", "ham"),
        *((text, "ham", "spam") for text in MISSED),
    }
    with pytest.raises(CommandError, match="errors: 3 of 3"):
        run("check_findings", jsonl(suite), "--endpoint", "filter")
    for text, label, passed in [(MISSED[0], "spam", 1), (spam.BLIND_SPOT[0], "spam", 1)]:
        voters[0].votes.create(candidate=hunt.candidates.get(sentence__text=text), label=label, is_cast=True)
        assert known.results(voters[0]).passed == passed


def test_each_of_several_imported_labels_is_a_yes_or_no(make_project, owner, make_member, jsonl):
    scores = {"food": 0.97, "price": 0.95, "staff": 0.2}
    rows = [row | {"scores": scores} for row in TOPICS[:3]]
    project = make_project(rows, multilabel=True)
    hunt = started(project, "imported", "--all-labels")
    text = TOPICS[1]["text"]
    errors = hunt.candidates.filter(known="error").values_list("sentence__text", "label")
    assert (hunt.candidates.count(), set(errors)) == (6, {(text, "price"), (TOPICS[2]["text"], "food")})

    steps.answer(step_on(hunters.team_hunter(hunt, owner), text, "price"), "identify")
    for name in "ab":
        vote = voting.next_vote(hunters.team_hunter(hunt, make_member(project, name)))
        with pytest.raises(Refusal, match="one of the labels"):
            voting.cast(vote, "food")
        voting.cast(vote, "not price")
    with pytest.raises(Refusal, match="one label at a time"):
        hunts.request_fix(hunt)
    with pytest.raises(CommandError, match="one label at a time"):
        run("correct_predictions", project.name, jsonl(rows))
    suite = jsonl(list(suite_entries(hunt)))
    mended = jsonl([{"text": text, "scores": scores | {"price": 0.1}}])
    (line,) = json_lines(run("check_findings", suite, "--predictions", mended))
    assert (line["outcome"], line["prediction"]) == ("right", "not price")
    with pytest.raises(CommandError, match="errors: 1 of 1"):
        run("check_findings", suite, "--predictions", jsonl(rows))
    for aim, errors in [("--all-labels", 2), ("--critical=price", 1)]:
        given = ["--gold", jsonl(rows), aim, "--confidence", 0.9, "--steps", 9]
        lines = json_lines(run("simulate_hunt", project.name, *given))
        assert sum(line["action"] == "identify" for line in lines) == errors


@pytest.mark.one_machine
def test_a_text_with_two_wrong_labels_keeps_both_and_cannot_name_a_theme(make_project, owner, client):
    scores = {"food": 0.97, "price": 0.95}
    project = make_project([{"text": row["text"], "scores": scores} for row in TOPICS[:2]], multilabel=True)
    hunt = started(project, "imported", "--all-labels")
    while step := steps.next_step(hunters.team_hunter(hunt, owner)):
        steps.answer(step, "identify")
        claims.decide(step, "confirmed")
    assert sorted(row["label"] for row in training_set.entries(hunt)) == ["not food"] * 2 + ["not price"] * 2
    client.force_login(owner)
    assert "Make the fix" not in client.get(people.page(hunt, "hunt-fix")).text
    group = [Case("a slow waiter"), Case("that rude waiter"), Case("grandma's purple teapot")]
    ordinary = [Case(row["text"]) for row in TOPICS]
    assert _names([group + group[-1:] * 3], ordinary) == _names([group], ordinary)


@pytest.mark.one_machine
def test_imported_tags_are_hunted_and_corrected_apart_from_unmarked_words(make_project, owner, jsonl):
    def tagged(verb, place):
        tags = ["B-PER", "O", "B-LOC", "O", "B-LOC"]
        return {"words": ["Ada", verb, place, "on", "Monday"], "predictions": tags, "confidences": [0.95] * 5}

    project = make_project(
        [tagged(verb, place) for verb in ("saw", "left") for place in ("Paris", "Oslo", "Lima")]
    )
    hunt = started(project, "imported", "--all-labels")
    assert hunt.candidates.count() == 18
    hunter = hunters.team_hunter(hunt, owner)
    while step := steps.next_step(hunter, 1):
        if case_of(hunt, step.candidate).word == "Monday":
            steps.answer(step, "identify", label="O")
            claims.decide(step, "confirmed")
        else:
            steps.answer(step, "reject")
    new = tagged("likes", "Rome")
    missed = new | {"words": ["Ada", "likes", "Paris", "on", "Sunday"], "predictions": ["O"] * 5}
    lines = json_lines(run("correct_predictions", project.name, jsonl([new, missed])))
    assert [line["label"] for line in lines] == ["PER", "O", "LOC", "O", "O"] + ["O"] * 5
    with pytest.raises(CommandError, match="needs predictions"):
        run("correct_predictions", project.name, jsonl(["Ada saw Rome"]))


@pytest.mark.one_machine
def test_a_model_of_several_labels_judges_an_edit_on_the_hunted_one(make_project, owner, endpoint):
    project = make_project([*TOPICS, "The food and the staff at our place"], multilabel=True)
    MULTILABEL.fit(project, silent)
    hunt = started(project, "own", "--critical", "food", "--confidence", "0.5")
    step = steps.next_step(hunters.team_hunter(hunt, owner))
    assert gives_hints(hunt)
    verdict = editing.verdict_on(step, case_of(hunt, step.candidate))
    assert verdict[:2] == ("food", pytest.approx(step.candidate.confidence, abs=0.05))
    assert editing.verdict_on(step, Case("The price and the staff at place 9")).label == "not food"

    answer = {"chances": {"food": 0.99, "staff": 0.93}}
    endpoint.reply = 200, {"predictions": [answer] * 19}
    step = steps.next_step(
        hunters.team_hunter(started(project, "endpoint:filter", "--critical", "staff"), owner)
    )
    endpoint.reply = 200, {"predictions": [answer]}
    assert editing.verdict_on(step, Case("Anything"))[:2] == ("staff", 0.93)


@pytest.fixture
def chat(settings):
    with MockEndpoint() as server:
        settings.CHAT_ENDPOINTS = {"mock": {"url": server.url, "model": "any", "retries": 0}}
        yield server


def test_a_prompt_is_hunted_on_its_paid_answers_and_edits_stop_at_its_budget(
    make_project, chat, owner, jsonl
):
    project = make_project(reviews(12), unlabeled=True)
    with pytest.raises(CommandError, match="no prompt"):
        started(project, "prompt", "--all-labels")
    chat.reply = lambda text, request: completion(truth_of(text), {truth_of(text): 0.97})
    drafting.edit(project, model="mock", instruction=INSTRUCTION, shots=0, budget=1500)
    drafting.start(project)
    asked = len(chat.requests)
    hunt = started(project, "prompt", "--critical", "positive")
    assert (hunt.candidates.count(), len(chat.requests)) == (6, asked)

    # A newer prompt neither takes the hunt's place nor deletes it.
    drafting.edit(project, instruction="Is it kind?")
    drafting.start(project)
    hunter = hunters.team_hunter(hunt, owner)
    edit = people.write(hunter, "Hardly wonderful, superb or great.")
    assert INSTRUCTION in chat.requests[-1]["messages"][0]["content"]
    claims.decide(edit, "confirmed")
    with pytest.raises(CommandError, match="errors: 1 of 1"):
        run("check_findings", jsonl(list(suite_entries(hunt))), "--prompt", project.name)

    step = steps.next_step(hunter)
    with pytest.raises(Refusal, match="budget of 1,500 tokens"):
        for number in range(50):
            editing.verdict_on(step, Case(f"A great film, number {number}. " * 20))
    hunt.run.refresh_from_db()
    assert number and hunt.run.tokens <= 1500
    steps.answer(step, "identify")
    assert people.status(step) == "pending"


@pytest.mark.one_machine
def test_a_prompt_for_words_is_certain_and_its_background_is_left_out(make_project, chat, owner):
    project = make_project(trips(6), unlabeled=True)
    chat.reply = lambda text, request: completion(names_of(text))
    drafting.edit(project, model="mock", shots=0)
    drafting.start(project)
    hunt = started(project, "prompt", "--all-labels")
    assert set(hunt.candidates.values_list("label", "confidence")) == {("PER", 1.0), ("LOC", 1.0)}
    step = steps.next_step(hunters.team_hunter(hunt, owner))
    assert editing.verdict_on(step, Case("We saw Oslo", (7, 11)))[:2] == ("LOC", 1.0)
