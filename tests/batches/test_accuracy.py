import json

import pytest

from corpus.models import Evidence
from labeling import changes
from labeling.answers.saving import skip, submit
from labeling.answers.withdrawing import withdraw_answers
from labeling.models import Purpose
from labeling.queue.items import Items
from labeling.queue.leasing import lease
from labeling.removing import remove_document, remove_file
from tests.batches.weeks import SIZE, add_week, answer_checks, batches, falls_in_week_two
from tests.labeling.audited import as_predicted, other, work

API = "/api/projects/test/batches"


@pytest.fixture
def project(make_project, client, owner):
    client.force_login(owner)
    add_week(make_project, 0)
    return add_week(make_project, 1)


def test_a_fall_in_accuracy_is_measured_blind_and_raised_once(project, owner, client):
    webhook = project.webhooks.create(url="https://hooks.example.org", events=["accuracy.alarm"])
    assert [(line["accuracy"], line["waiting"]) for line in batches()] == [(None, 30), (None, 30)]
    (item,) = Items(project).queued(lease(project, owner))
    assert (item["blind"], item["hints"], item["purpose"]) == (True, None, "check")
    answer_checks(project, owner, falls_in_week_two)
    first, second = batches()
    assert 0.75 < first["accuracy"][0] < first["accuracy"][1] == 1 and not first["alarm"]
    assert 0.2 < second["accuracy"][0] <= 0.5 <= second["accuracy"][1] < 0.8 and second["alarm"]
    told = json.loads(webhook.deliveries.get().body)["data"]
    assert (second["accuracy_of"], told["file"]) == ("predictions", second["id"])
    assert told["low"] < told["expected"]
    assert client.get(API).json()["results"] == [first, second]
    assert "Accuracy has fallen in <bdi>rows-2.jsonl" in client.get("/p/test/").text
    assert "Accuracy over time" in client.get("/p/test/batches/").text

    client.post(f"/p/test/batches/{second['id']}/dismiss/")
    changes.add_labels(project, ["c"], ask_again=False)  # which unsettles every check
    assert [line["accuracy"] for line in batches()] == [first["accuracy"], second["accuracy"]]
    assert "Accuracy has fallen" not in client.get("/p/test/").text and webhook.deliveries.count() == 1


@pytest.mark.one_machine
def test_no_answer_is_spent_twice_and_each_batch_has_its_release(make_project, owner, client):
    changes.set_promise(project := add_week(make_project, 0), alpha=0.4)
    work(project, owner)
    add_week(make_project, 1)
    work(project, owner)
    first, second = batches()
    assert (first["release"], second["release"], second["checked"] >= 30) == (1, 2, True)
    sampled = project.sentences.filter(answers__purpose=Purpose.BATCH)
    assert sampled.filter(held_out=True).exists() and sampled.count() == 30
    assert not sampled.filter(answers__purpose__in=[Purpose.CALIBRATION]).exists()
    assert not project.answers.filter(sentence__in=sampled, purpose=Purpose.AUDIT).exists()
    client.force_login(owner)
    lines = b"".join(client.get(f"{API}/{second['id']}/export").streaming_content).splitlines()
    assert [json.loads(line)["text"] for line in lines] == [f"document {n}" for n in range(SIZE, 2 * SIZE)]

    # The owner can go on checking a finished batch, and a second tap asks for no more.
    for _ in range(2):
        client.post(f"/p/test/batches/{second['id']}/check/", {"checks": 40})
    work(project, owner)
    assert 40 <= batches()[1]["checked"] < 50


@pytest.mark.one_machine
def test_a_skip_a_removal_and_a_withdrawal_leave_the_interval_true(project, owner, client):
    batches()
    (ticket,) = lease(project, owner)
    skip(project, owner, ticket.sentence)
    answer_checks(project, owner)
    skipped, whole = batches()
    assert (
        skipped["checked"] >= 29
        and skipped["estimate"] == 1
        and skipped["accuracy"][0] < whole["accuracy"][0]
    )
    assert skipped["accuracy"][1] == 1
    theirs = project.answers.filter(sentence__document__file=whole["id"])
    withdraw_answers(project, theirs)
    assert (batches()[1]["accuracy"], batches()[1]["waiting"]) == (None, 30)
    remove_document(ticket.sentence.document)
    remove_file(whole["id"])
    assert [line["documents"] for line in batches()] == [SIZE - 1]
    assert client.get(f"{API}/{skipped['id']}/export").status_code == 400
    assert client.patch(f"{API}/{skipped['id']}", {"checks": 0}, "application/json").status_code == 400


@pytest.mark.one_machine
def test_one_slip_does_not_count_against_a_batch(project, owner, make_member):
    batches()
    (ticket,) = lease(project, owner)
    submit(project, owner, ticket.sentence, [other(ticket.sentence)])
    assert project.sentences.get(pk=ticket.sentence_id).evidence == Evidence.DOUBTED
    assert batches()[0]["accuracy"] is None
    for name in ("ben", "cat"):
        person = make_member(project, name)
        project.tickets.filter(sentence=ticket.sentence).update(holder=person)
        submit(project, person, ticket.sentence, [as_predicted(ticket.sentence)])
    assert batches()[0]["estimate"] == 1
