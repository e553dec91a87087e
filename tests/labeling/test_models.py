"""Fitting and predicting, with the real encoder."""

import pytest
from django.core.management import CommandError

from inference.models import current_model
from jobs import running
from jobs.models import Job
from jobs.progress import silent
from jobs.queue import inline
from labeling.answers.saving import skip
from labeling.changes import set_promise
from labeling.queue.items import Items
from labeling.queue.leasing import lease
from labeling.queue.pacing import keep_moving
from labeling.rounds.advancing import advance
from tests.shortcuts import answer, exported, json_lines, run
from tests.texts import tagged_rows, topic_rows

pytestmark = [pytest.mark.django_db, pytest.mark.one_machine]


def test_predict_gives_an_entry_for_every_word_however_long_the_text(make_project, jsonl):
    make_project(tagged_rows(80))
    run("fit", "test")
    texts = ["Ada lives in New York", "the " * 600 + "Ada", ""]
    short, long, empty = json_lines(run("predict", "test", jsonl(texts), "--explain"))
    assert short["labels"] == ["B-PER", "O", "O", "B-LOC", "I-LOC"]
    assert all(label in members for label, members in zip(short["labels"], short["sets"], strict=True))
    assert short["examples"][0][0]["label"] == "B-PER"
    assert {len(long[name]) for name in ("words", "labels", "sets", "probabilities", "depths")} == {601}
    assert long["labels"][-1] == "B-PER"
    assert empty["labels"] == []


def test_word_labels_are_found_from_document_labels_alone(make_project, jsonl):
    def swear(text, position):
        words = text.split()
        return " ".join([*words[: position % 5], "damn", *words[position % 5 :]])

    texts = [row["text"] for row in topic_rows(160)]
    rude = [{"text": swear(text, n), "label": "rude"} for n, text in enumerate(texts[:70])]
    fine = [{"text": text, "label": "fine"} for text in texts[70:140]]
    make_project(rude + fine, document_labels_only=True, background="fine")
    run("fit", "test")
    lines = json_lines(run("predict", "test", jsonl([swear(text, n) for n, text in enumerate(texts[140:])])))
    pairs = [pair for line in lines for pair in zip(line["words"], line["labels"], strict=True)]
    assert {label for word, label in pairs if word == "damn"} == {"rude"}
    # A word's vector also carries its sentence, so with so few examples some bystanders are marked too.
    others = [label for word, label in pairs if word != "damn"]
    assert others.count("rude") < len(others) / 3
    (clean,) = json_lines(run("predict", "test", jsonl(texts[-1:])))
    assert set(clean["labels"]) == {"fine"}


def test_commands_refuse_until_there_is_something_to_learn(make_project, jsonl):
    make_project(topic_rows(5), unlabeled=True)
    with pytest.raises(CommandError, match="needs labelled examples"):
        run("fit", "test")
    with pytest.raises(CommandError, match="no model yet"):
        run("predict", "test", jsonl(["a"]))


def test_a_corrected_support_label_changes_predictions_without_retraining(make_project, owner, jsonl):
    odd = "the referee ate a sandwich at half time"
    project = make_project([{"text": odd, "label": "food"}, *topic_rows(80)])
    project.sentences.filter(text=odd).update(held_out=False)
    with inline():
        keep_moving(project)
        before = json_lines(run("predict", "test", jsonl([odd])))[0]["label"]
        answer(project, owner, project.sentences.get(text=odd), ["sport"], replace=True)
    assert (before, json_lines(run("predict", "test", jsonl([odd])))[0]["label"]) == ("food", "sport")
    assert list(project.models.order_by("version").values_list("was_trained", flat=True)) == [True, False]


def test_predictions_stay_out_of_the_export_and_calibration_is_blind(make_project, owner, client):
    make_project(tagged_rows(40))
    project = make_project([" ".join(row["words"]) for row in tagged_rows(100, seed=1)])
    set_promise(project, alpha=0.4)  # so that auditing a guess costs little
    with inline():
        keep_moving(project)
    assert all(row["labels"] == [None] * len(row["words"]) for row in exported(project)[40:])
    client.force_login(owner)
    assert len(json_lines(client.get("/p/test/export/predictions/").getvalue().decode())) == 140
    items, tickets = Items(project), list(project.tickets.order_by("position")[:16])
    assert {ticket.purpose for ticket in tickets} == {"support", "calibration"}
    assert any(ticket.is_led for ticket in tickets)
    for ticket in tickets:
        for item in (items.queued([ticket])[0], items.opened([ticket.sentence])[0]):
            if ticket.purpose == "calibration":
                assert (item["hints"], set(item["labels"])) == (None, {None})
            elif ticket.is_led:
                assert None not in item["labels"]
                assert item["hints"][0]["examples"]
    assert (
        current_model(project).support == project.sentences.filter(origin="imported", held_out=False).count()
    )


def test_an_uncalibrated_model_does_not_call_every_word_doubtful(make_project, owner):
    make_project(tagged_rows(40))
    project = make_project(["Ada lives in Rome"])
    project.sentences.update(held_out=False)
    advance(project.pk, silent)
    hints = Items(project).queued(lease(project, owner))[0]["hints"]
    assert not all(hint["doubtful"] for hint in hints)


def test_a_skipped_calibration_sentence_comes_back_blind(make_project, owner, make_member):
    make_project(topic_rows(40))
    project = make_project(["fresh bread again"])
    project.sentences.filter(origin="").update(held_out=True)
    skip(project, owner, lease(project, owner)[0].sentence)
    advance(project.pk, silent)
    assert Items(project).queued(lease(project, make_member(project, "other")))[0]["blind"]


def test_a_guess_for_words_is_filled_in_only_where_that_saves_more_than_its_audit_costs(make_project):
    make_project(tagged_rows(400))
    project = make_project(["Grace Hopper lives in Rome", "and so on, and so on, with nobody in it"] * 40)
    set_promise(project, alpha=0.15)
    advance(project.pk, silent)
    support = project.tickets.exclude(purpose="calibration")
    assert {(ticket.sentence.text[0], ticket.is_led) for ticket in support} == {("G", True), ("a", False)}


def test_a_document_with_a_shortlist_shows_the_words_that_decided(make_project, owner):
    make_project(topic_rows(40), [f"other {n}" for n in range(10)])
    project = make_project(["and then there was the soup"])
    project.sentences.filter(origin="").update(held_out=False)
    with inline():
        advance(project.pk, silent)
    item = Items(project).queued(lease(project, owner))[0]
    assert "soup" in [item["words"][index] for index in item["deciding"]]


def test_a_failed_refit_shows_its_cause_and_leaves_the_last_model_in_use(
    make_project, owner, client, tmp_path, jsonl
):
    make_project(topic_rows(40))
    run("fit", "test")
    project = make_project(["new text"], encoder=str(tmp_path))
    client.force_login(owner)
    client.get("/p/test/")
    running.run(Job.objects.get().pk)
    page = client.get("/p/test/").text
    assert "failed" in page
    assert str(tmp_path) in page
    assert Job.objects.count() == 1
    assert current_model(project).version == 1
    assert json_lines(run("predict", "test", jsonl(["fresh bread"])))[0]["label"] == "food"


def test_browse_filters_by_text_label_source_and_disagreement(make_project, owner, client):
    rows = [
        *topic_rows(60),
        {"text": "Ärger: the striker scored a late goal", "label": "food"},
        "<b>soup</b> for dinner",
    ]
    project = make_project(rows)
    project.sentences.filter(text__contains="rger").update(held_out=True)
    project.sentences.filter(origin="").update(held_out=False)
    run("fit", "test")
    client.force_login(owner)

    def found(**filters):
        return [one["row"].sentence.text for one in client.get("/p/test/browse/", filters).context["rows"]]

    assert found(search="ärger") == found(disagreement="on") == [rows[-2]["text"]]
    food = project.labels.get(name="food").number
    assert found(source="undecided", label=food) == [rows[-1]]
    assert found(source="undecided", label=1 - food) == []
    assert "&lt;b&gt;soup" in client.get("/p/test/browse/", {"source": "undecided"}).text
    assert len(found()) == 30
    assert len(found(depth="some") + found(depth="full")) > 0
