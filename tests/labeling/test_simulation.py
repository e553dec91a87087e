"""The whole loop, from unlabelled text to a certified export."""

import json
import random

import pytest
from django.core.management import CommandError

from corpus.tasks import scheme_of
from jobs.progress import silent
from jobs.queue import inline
from labeling.audits.reliability import Reliability
from labeling.changes import set_promise, set_teamwork
from labeling.queue.assigning import assign
from labeling.queue.pacing import keep_moving
from labeling.rounds.advancing import advance
from labeling.simulation import Annotators, read_gold, simulate
from labeling.status import Status
from labeling.teams.disputes import adjudicate
from tests.shortcuts import answer, exported, json_lines, run
from tests.tasks import nested
from tests.texts import tagged_rows, topic_rows

pytestmark = [pytest.mark.django_db, pytest.mark.one_machine]


def test_a_words_project_ends_certified_and_true(make_project, jsonl, owner, client):
    rows = tagged_rows(900)
    project = make_project(rows, unlabeled=True)
    set_promise(project, exact_spans=True, alpha=0.1)
    status = json.loads(run("simulate_labeling", "test", "--gold", jsonl(rows), "--seed", 1))
    assert (status["phase"], status["certified"]) == ("done", True)
    assert status["sentences"]["model"] > 400
    assert sum(out["labels"] == row["labels"] for out, row in zip(exported(project), rows, strict=True)) > 850
    results = json.loads(run("certificate", "test"))["results"]
    proved = {(r["measure"], r["unit"]) for r in results if r["label"] is None and r["at_least"] >= 0.9}
    assert proved == {(measure, unit) for measure in ("precision", "recall") for unit in ("words", "spans")}
    client.force_login(owner)
    for page in ("", "promise/", "export/", "certificate/", "browse/"):
        assert client.get(f"/p/test/{page}").status_code == 200


def test_disputes_and_assignments_hold_up_the_certificate_but_not_the_audit(
    make_project, jsonl, make_member, owner, client
):
    rows = topic_rows(300)
    project = make_project(rows, unlabeled=True)
    set_promise(project, alpha=0.2)
    some = list(project.sentences.filter(held_out=False)[:15])
    disputed, assigned = some[:5], some[5:]
    assign(project, owner, [sentence.pk for sentence in assigned])
    set_teamwork(project, overlap=2)
    for label in ("food", "sport"):
        voter = make_member(project, label)
        for sentence in disputed:
            answer(project, voter, sentence, [label])
    set_teamwork(project, overlap=1)
    gold = read_gold(project, [jsonl(rows)])
    status = simulate(
        project, Annotators({pk: gold[pk] for pk in gold.keys() - {one.pk for one in disputed}})
    )
    assert (status.counts["model"] > 50, status.release) == (True, None)
    assert (status.phase, status.left, project.audits.count()) == ("finishing", 15, 1)
    client.force_login(owner)
    steps = client.get("/p/test/").context["steps"]
    assert steps[2:4] == [("Auditing", True, False), ("Settling the last ones", False, True)]
    for sentence in assigned:
        answer(project, owner, sentence, ["food"])
    for sentence in disputed:
        adjudicate(project, owner, sentence.pk, [0])
    # What they gave was not blind, and no draw could reach it, so each is checked.
    assert simulate(project, Annotators(gold)).is_certified
    assert project.audits.count() == 1 and all(one.answers.filter(purpose="audit") for one in some)


def test_a_project_is_planned_when_all_that_is_left_is_assigned(make_project, owner):
    make_project(topic_rows(100))
    project = make_project(["soup", "goal"])
    project.sentences.filter(origin="").update(held_out=False)
    assign(project, owner, project.sentences.filter(origin="").values_list("pk", flat=True))
    with inline():
        keep_moving(project)
    assert (Status(project).left, project.audits.count()) == (2, 0)


@pytest.mark.parametrize("strategy", ["depth", "uncertainty", "exact-depth", "random"])
def test_a_task_that_cannot_be_learnt_is_labelled_in_full_and_certified(make_project, jsonl, strategy):
    rows = [{"text": f"entry {n}", "label": "ab"[n * n % 7 % 2]} for n in range(120)]
    project = make_project(rows, unlabeled=True)
    set_promise(project, strategy=strategy)
    status = json.loads(run("simulate_labeling", "test", "--gold", jsonl(rows)))
    assert (status["phase"], status["certified"], status["sentences"]["human"]) == ("done", True, 120)
    assert [row["label"] for row in exported(project)] == [row["label"] for row in rows]


@pytest.mark.parametrize("is_learnable", [True, False])
def test_home_says_early_when_nothing_can_be_saved(make_project, owner, client, is_learnable):
    rng, rows = random.Random(0), topic_rows(600)
    rows = rows if is_learnable else [row | {"label": rng.choice(["food", "sport"])} for row in rows]
    project = make_project(rows, unlabeled=True)
    first = project.sentences.filter(held_out=False).values_list("pk", flat=True)[:40]
    for sentence, row in zip(project.sentences.order_by("pk"), rows, strict=True):
        if sentence.held_out or sentence.pk in first:
            answer(project, owner, sentence, [row["label"]])
    with inline():
        advance(project.pk, silent)
    client.force_login(owner)
    assert ("Expect to save little" in client.get("/p/test/").text) != is_learnable


def test_slips_are_noticed_asked_again_of_others_and_kept_out_of_the_export(make_project, jsonl):
    rows = topic_rows(400)
    project = make_project(rows, unlabeled=True)
    set_promise(project, alpha=0.1)
    status = json.loads(run("simulate_labeling", "test", "--gold", jsonl(rows), "--slip-rate", 0.1))
    assert status["certified"] and status["answers"] == project.answers.count()
    for sentence in project.sentences.filter(answers__purpose="second").distinct():
        people = list(sentence.answers.values_list("user", flat=True))
        assert len(set(people)) == len(people)
    truth = dict(zip(project.sentences.order_by("pk"), (row["label"] for row in rows), strict=True))
    slips = sum(
        one.labels != scheme_of(project).encode([truth[one.sentence]]) for one in project.answers.all()
    )
    left = sum(out["label"] != row["label"] for out, row in zip(exported(project), rows, strict=True))
    assert slips > 12 and left < slips / 2
    body = json.loads(run("certificate", "test"))
    assert "their majority decides" in body["truth"]
    assert "Two annotators differ on" in body["headline"]


@pytest.mark.parametrize(("checked", "keeps"), [(2, False), (0, True)])
def test_people_keep_guesses_if_blind_checks_overturn_what_they_kept(make_project, owner, checked, keeps):
    project = make_project(topic_rows(3), unlabeled=True)
    for sentence in project.sentences.all():
        own = {"sentence": sentence, "user": owner, "guess": [2]}
        project.answers.create(**own, labels=[2], purpose="support", prediction_shown=True, doubt_kept=0.4)
        for _ in range(2):
            project.answers.create(
                **own, labels=[checked], purpose="audit", prediction_shown=False, is_blind=True
            )
    assert Reliability(project, scheme_of(project)).keeps_guesses == keeps


def test_a_words_export_keeps_the_promise_when_people_keep_every_guess(make_project, jsonl):
    rng, rows = random.Random(0), tagged_rows(700)
    for row in rows:  # no model can learn these
        row["labels"][-1] = "B-LOC" if row["labels"][-1] == "O" and rng.random() < 0.5 else row["labels"][-1]
    project = make_project(rows, unlabeled=True)
    set_promise(project, alpha=0.1)
    assert json.loads(run("simulate_labeling", "test", "--gold", jsonl(rows), "--keep-guess", 1))["certified"]
    assert project.answers.filter(prediction_shown=True).exists()
    pairs = [
        pair
        for out, row in zip(exported(project), rows, strict=True)
        for pair in zip(out["labels"], row["labels"], strict=True)
    ]
    right = sum(given == true != "O" for given, true in pairs)
    assert right >= 0.9 * max(sum(given != "O" for given, _ in pairs), sum(true != "O" for _, true in pairs))


def test_gold_is_matched_by_id_where_texts_repeat(make_project, jsonl):
    rows = [{"id": f"row-{n}", "text": "the same words", "label": "ab"[n % 2]} for n in range(6)]
    project = make_project(rows, unlabeled=True)
    run("simulate_labeling", "test", "--gold", jsonl(rows[::-1]))
    assert [row["label"] for row in exported(project)] == [row["label"] for row in rows]


def test_gold_that_lacks_a_document_is_refused_before_any_answer(make_project, jsonl):
    project = make_project([*topic_rows(5), "not in the gold"], unlabeled=True)
    with pytest.raises(CommandError, match="no labels for document 6"):
        run("simulate_labeling", "test", "--gold", jsonl(topic_rows(5)))
    assert not project.answers.exists()


@pytest.mark.parametrize("task", ["words", "spans"])
def test_a_project_of_bare_text_takes_its_labels_from_the_gold(task, db, jsonl):
    truth = nested.row(nested.ADA, (0, 1, "leads"))
    run("import", "test", jsonl([{"text": truth["text"]}]), "--task", task)
    status = json.loads(run("simulate_labeling", "test", "--gold", jsonl([truth])))
    assert status["sentences"]["human"] == 1
    (found,) = json_lines(run("export", "test"))
    if task == "spans":
        assert nested.marks(found) == nested.marks(truth)
    else:
        assert found["labels"] == ["B-PER", "O", "B-ORG", "I-ORG", "I-ORG"]
