"""An outside model's predictions: chosen, calibrated, queued and certified."""

import json
import random
from statistics import mean

import pytest
from django.core.management import CommandError

from inference.models import current_model
from inference.sources.base import Case
from jobs.errors import Refusal
from jobs.progress import silent
from jobs.queue import inline
from labeling.changes import set_promise
from tests.shortcuts import exported, json_lines, run
from tests.texts import tagged_rows

pytestmark = [pytest.mark.django_db, pytest.mark.one_machine]
LABELS = ["red", "green", "blue"]


def outside_rows(count, seed=0):
    """Text that teaches nothing. The model says 0.99 when it is right, and 0.9 when that is a toss-up."""
    rng, rows = random.Random(seed), []
    for number in range(count):
        label, is_hard = rng.choice(LABELS), rng.random() < 0.15
        guess = rng.choice([label, LABELS[LABELS.index(label) - 1]]) if is_hard else label
        rows.append(
            {
                "text": f"item {number}",
                "label": label,
                "prediction": guess,
                "confidence": 0.9 if is_hard else 0.99,
            }
        )
    return rows


def test_documents_end_certified_and_those_with_no_prediction_go_to_people(
    make_project, jsonl, client, owner
):
    rows = outside_rows(600)
    for row in rows[:30]:
        del row["prediction"], row["confidence"]
    project = make_project(rows, unlabeled=True)
    set_promise(project, alpha=0.1)
    run("use_model", "test", "imported")
    status = json.loads(run("simulate_labeling", "test", "--gold", jsonl(rows)))
    assert (status["phase"], status["certified"]) == ("done", True) and status["sentences"]["model"] > 200
    out = exported(project)
    assert {line["source"] for line in out[:30]} == {"human"}
    assert sum(line["label"] == row["label"] for line, row in zip(out, rows, strict=True)) >= 0.9 * 600
    assert set(project.models.values_list("kind", flat=True)) == {"imported", "combined"}
    client.force_login(owner)
    page = client.get("/p/test/model/").text
    assert "30 documents have no prediction" in page and "By depth" not in page and "Fine-tune" not in page
    assert "Not applicable. Needs a score for every label" in client.get("/p/test/model/confidence/").text


def test_words_end_certified_across_a_documents_sentences(make_project, jsonl):
    rng, sentences, rows = random.Random(0), tagged_rows(720), []
    for first in range(0, 720, 12):
        parts = sentences[first : first + 12]
        words = [word for part in parts for word in (part["words"][0].title(), *part["words"][1:], ".")]
        labels = [tag for part in parts for tag in (*part["labels"], "O")]
        doubted = [tag != "O" and rng.random() < 0.04 for tag in labels]
        predictions = ["O" if doubt else tag for tag, doubt in zip(labels, doubted, strict=True)]
        confidences = [0.8 if doubt else 0.999 for doubt in doubted]
        rows.append(
            {"words": words, "labels": labels, "predictions": predictions, "confidences": confidences}
        )
    project = make_project(rows, unlabeled=True)
    assert project.sentences.count() > len(rows)
    set_promise(project, alpha=0.1)
    run("use_model", "test", "imported")
    status = json.loads(run("simulate_labeling", "test", "--gold", jsonl(rows)))
    assert (status["phase"], status["certified"]) == ("done", True) and status["sentences"]["model"] > 200
    pairs = [
        zip(out["labels"], row["labels"], strict=True)
        for out, row in zip(exported(project), rows, strict=True)
    ]
    assert mean(given[2:] == true[2:] for pair in pairs for given, true in pair if true != "O") > 0.95
    (line,) = json_lines(run("predict", "test", jsonl(rows[:1]), "--interval", "--abstain-below", 0.5))
    assert len(line["intervals"]) == len(line["abstained"]) == len(rows[0]["words"])


def test_predict_calibrates_what_the_file_brings(make_project, jsonl):
    project = make_project(outside_rows(1600))
    run("use_model", "test", "imported")
    asked = jsonl(
        [*({"text": "x", "prediction": "RED", "confidence": c} for c in (0.99, 0.9)), {"text": "x"}]
    )
    sure, unsure, none = json_lines(run("predict", "test", asked, "--interval", "--abstain-below", 0.8))
    assert (sure["label"], sure["set"], sure["abstained"]) == ("red", ["red"], False)
    assert 0.95 < sure["interval"][0] <= sure["probability"] <= sure["interval"][1]
    assert (unsure["label"], unsure["abstained"], unsure["set"][0]) == (None, True, "red")
    assert unsure["interval"][0] < 0.5 < unsure["interval"][1] < 0.9 and unsure["probability"] < 0.7
    assert (none["label"], none["probability"], none["abstained"]) == (None, None, True)
    run("calibrate", "test", "--method", "softmax")
    assert [line["probability"] for line in json_lines(run("predict", "test", asked))] == [0.99, 0.9, None]
    with pytest.raises(CommandError, match="MC dropout cannot be used here"):
        run("calibrate", "test", "--method", "dropout")
    with pytest.raises(CommandError, match="from 0 to 1"):
        run("predict", "test", asked, "--abstain-below", "nan")
    (current_model(project).folder / "calibrator.npz").write_bytes(b"")
    with pytest.raises(CommandError, match="damaged"):
        run("predict", "test", asked)
    assert current_model(project).is_damaged


def test_the_api_chooses_the_model_and_calibrates_whole_scores(make_project, client, owner):
    rows = outside_rows(400)
    for row in rows:
        row["scores"] = {row.pop("prediction"): row.pop("confidence")}
    project = make_project([*rows, "no prediction"])
    client.force_login(owner)
    revision = project.revision

    def post(route, **body):
        with inline():
            return client.post(f"/api/projects/test/{route}", body, content_type="application/json")

    assert post("model", kind="imported").json()["model"]["kind"] == "imported"
    project.refresh_from_db()
    assert project.revision > revision and project.sentences.get(needs_person=True).text == "no prediction"
    assert "temperature" in client.get("/api/projects/test/calibration").json()["result"]["methods"]
    answer = post("predict", texts=["x"], outside=[{"scores": {"blue": 0.99}}], interval=True).json()
    assert answer["predictions"][0]["label"] == "blue" and "interval" in answer["predictions"][0]
    assert post("predict", texts=["x", "y"], outside=[{}]).status_code == 400
    assert "cannot read new text" in post("cascade").json()["detail"]

    from inference.kinds.own import OwnClassifier

    with pytest.raises(Refusal, match="new text"):
        OwnClassifier(current_model(project)).verdicts([Case("x")], silent)
    client.post("/p/test/model/kind/", {"kind": "memory"})
    assert not project.sentences.filter(needs_person=True).exists()


def test_a_project_with_no_predictions_cannot_use_them(make_project):
    make_project([{"text": "a", "label": "red"}, {"text": "b", "label": "blue"}])
    with pytest.raises(CommandError, match="no imported predictions"):
        run("use_model", "test", "imported")
