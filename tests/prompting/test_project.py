"""A prompted project's life, through the real queue."""

import json
import zlib
from functools import partial

import pytest
from django.urls import reverse

from corpus.formats import Record
from corpus.labels import add_labels
from corpus.models import Origin
from corpus.tasks import scheme_of
from discovery import hunts
from discovery.scanning import judge
from inference.kinds import prompted as kind
from inference.kinds.choosing import choose_kind, kind_of
from inference.kinds.own import OwnClassifier
from inference.models import current_model
from inference.prompting import drafting
from inference.prompting.drafting import overview
from inference.sources.base import Case
from inference.sources.language.prompter import explanation_of
from inference.sources.language.recipe import SMALL_MODEL
from inference.store import scores_of
from jobs.progress import silent
from labeling.models import BLIND
from labeling.queue.items import Items
from labeling.queue.pacing import keep_moving
from labeling.simulation import Annotators, simulate
from tests.prompting.helpers import BAD, GOOD, INSTRUCTION, completion, knowing, reviews, truth_of
from tests.shortcuts import exported, json_lines, run

pytestmark = [pytest.mark.usefixtures("jobs_inline"), pytest.mark.one_machine]


def started(project):
    drafting.start(project)
    project.refresh_from_db()
    return current_model(project)


def gold(project):
    scheme = scheme_of(project)
    return {one.pk: scheme.encode([truth_of(one.text)]) for one in project.sentences.all()}


def test_it_ends_with_a_certificate_asks_once_and_leaves_unusable_answers_to_people(drafted, endpoint):
    unclear = {GOOD[7], BAD[14]}
    endpoint.reply = lambda text, request: completion("Hm.") if text in unclear else knowing(text, request)
    project = drafted(300)
    first = started(project)
    assert len(scores_of(first).ids) == 298 and not first.calibration

    assert simulate(project, Annotators(gold(project)), silent).as_json()["certified"]
    rows = exported(project)
    assert all(row["label"] == truth_of(row["text"]) for row in rows)
    assert {row["source"] for row in rows if row["text"] in unclear} == {"human"}
    assert sum(row["source"] == "model" for row in rows) > 50
    assert (
        len(endpoint.requests) == 300 and project.models.filter(kind="prompted", calibration__gt=0).exists()
    )


def test_shots_are_never_held_out_and_new_labels_cost_no_new_questions(drafted, endpoint, make_project):
    project = drafted(60, unlabeled=False, shots=3)
    make_project([GOOD[1], GOOD[2]])
    started(project)
    allowed = set(
        project.sentences.filter(held_out=False, origin=Origin.IMPORTED).values_list("text", flat=True)
    )
    assert len(endpoint.requests) == project.sentences.count() - len(allowed)
    for request in endpoint.requests:
        *shots, item = [one["content"].removeprefix("Text: ") for one in request["messages"][1:]]
        assert len(shots) == 6 and set(shots[::2]) <= allowed - {item}
        assert shots[1::2] == [truth_of(text) for text in shots[::2]]

    endpoint.requests.clear()
    make_project([{"text": GOOD[3], "label": "positive"}, BAD[3]])
    project.sentences.filter(text=GOOD[3]).update(held_out=False)
    kind.refresh(project, silent)
    assert endpoint.texts == [BAD[3]]


def test_the_labels_take_over_from_a_prompt_that_knows_nothing(drafted, endpoint):
    endpoint.reply = lambda text, _: completion(
        ["negative", "positive", "positive"][zlib.crc32(text.encode()) % 3]
    )
    project = drafted(400, unlabeled=False)
    assert started(project).kind == kind_of(project).name == "memory"
    standing = overview(project)["standing"]
    assert (
        standing["handed_over"] and standing["right"]["prompt"]["high"] < standing["right"]["learnt"]["low"]
    )


def test_a_better_prompt_or_stopping_takes_back_what_was_left_to_people(drafted, endpoint):
    endpoint.reply = lambda text, request: completion("Hm.") if text == GOOD[7] else knowing(text, request)
    project = drafted()
    started(project)
    waiting = project.sentences.filter(needs_person=True)
    assert waiting.get().text == GOOD[7]
    for leave in (drafting.stop, partial(choose_kind, kind="memory")):
        leave(project)
        assert not waiting.exists() and kind_of(project).name == "memory"
        started(project)
        assert waiting.exists()
    endpoint.reply = knowing
    drafting.edit(project, instruction="Good or bad?")
    started(project)
    assert not waiting.exists()


def test_changed_labels_cost_no_questions_and_are_pointed_out(drafted, endpoint):
    project = drafted()
    started(project)
    add_labels(project, ["neutral"])
    assert len(kind.refresh(project, silent).codes) == 3 and len(endpoint.requests) == 40
    assert overview(project)["in_use"]["labels_changed"]


def test_explanations_reach_only_items_that_are_not_blind(drafted, endpoint):
    project = drafted(explain=True)
    model = started(project)
    keep_moving(project)
    kind.explain(model, list(project.sentences.all()), silent)
    items = Items(project)
    shown = {ticket: items.queued([ticket])[0].get("explanation") for ticket in project.tickets.all()}
    assert {ticket.purpose in BLIND for ticket in shown} == {True, False}
    for ticket, explanation in shown.items():
        assert explanation is None if ticket.purpose in BLIND else ticket.sentence.text in explanation


def test_an_explanation_of_another_label_than_the_guess_is_not_shown(drafted):
    project = drafted(explain=True)
    waiting = project.sentences.filter(text__in=[BAD[0], GOOD[0]])
    waiting.update(held_out=False)
    model = started(project)
    readings = project.prompt_runs.get().readings
    readings.update(explanation="It is praise.")
    readings.filter(sentence__text=BAD[0]).update(chances=readings.get(sentence__text=GOOD[0]).chances)
    assert {one.text: explanation_of(model, one) for one in waiting} == {
        BAD[0]: None,
        GOOD[0]: "It is praise.",
    }


def test_new_text_gets_what_the_project_got_and_a_hunt_can_ask(drafted, endpoint):
    endpoint.reply = lambda text, request: completion("Hm.") if text == "?" else knowing(text, request)
    project = drafted(60, unlabeled=False)
    project.sentences.filter(text=GOOD[7]).update(origin="", labels=[], held_out=False)
    model = started(project)
    own, unclear = kind.predict(model, [Record(GOOD[7]), Record("?")], True)
    scores = scores_of(model)
    (row,) = scores.rows(project.sentences.get(text=GOOD[7]).pk)
    assert model.summary["prompt"]["is_mixed"] and GOOD[7] in own["explanation"]
    assert (own["label"], own["probability"]) == (
        "positive",
        pytest.approx(scores.probability[row], abs=0.01),
    )
    assert unclear["label"] is unclear["probability"] is None
    assert OwnClassifier(model).verdicts([Case(BAD[1])], silent)[0].label == "negative"


def test_the_report_shows_that_a_model_copies_its_last_example(drafted, endpoint):
    endpoint.reply = lambda _, request: completion(request["messages"][-2]["content"])
    project = drafted(100, unlabeled=False, shots=2)
    report = json.loads(run("prompt", project.name, "report", "--documents", 20, "--repeats", 3))
    rows = {row["condition"]: row for row in report["conditions"]}
    assert rows["none"]["unusable"] == 1 and rows["written"]["unusable"] == 0
    assert rows["order"]["unsteady"] > 0 and rows["shuffled"]["unsteady"] > 0.3
    # One draw of examples serves all documents, so it gives them all the same label.
    assert set(rows["choice"]["runs"]) <= {report["commonest"], round(1 - report["commonest"], 4)}
    assert rows["shuffled"]["worst"] == min(rows["shuffled"]["runs"]) < rows["shuffled"]["best"]
    held_out = set(project.sentences.filter(held_out=True).values_list("text", flat=True))
    assert set(endpoint.texts) <= held_out


def test_the_commands_fine_tune_start_and_predict_with_a_local_model(make_project, jsonl):
    project = make_project([*reviews(10), GOOD[1], BAD[1]])
    project.sentences.update(held_out=False)
    terms = [
        "--model",
        SMALL_MODEL,
        "--instruction",
        INSTRUCTION,
        "--method",
        "tuned",
        "--word",
        "negative",
        "bad",
    ]
    state = json.loads(run("prompt", project.name, "start", *terms))
    assert state["in_use"]["examples"] == 10 and state["prompt"]["wording"]["negative"] == "bad"
    assert "flan-t5-small, fine-tuned on a prompt" in run("fit", project.name)
    lines = json_lines(run("predict", project.name, jsonl([GOOD[2], BAD[2]])))
    assert [line["label"] for line in lines] == ["positive", "negative"]
    assert [path.name for path in (project.folder / "prompts").iterdir()] == [
        project.prompt_runs.get().weights
    ]


def test_a_hunt_finds_its_candidates_and_asks_the_prompt_about_an_edit(drafted, client, owner):
    project = drafted(60)
    started(project)
    hunt = hunts.create_hunt(project, "own", critical="positive", threshold=0.5)
    texts = hunt.candidates.values_list("sentence__text", flat=True)
    assert texts and {truth_of(text) for text in texts} == {"positive"}
    assert judge(hunt.pk, {"text": BAD[0]}, silent)[0] == "negative"
    client.force_login(owner)
    assert client.get(reverse("model", args=[project.name])).status_code == 200
