import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from rest_framework.test import APIClient

from corpus.models import Project
from corpus.tokens.issuing import issue
from jobs import running
from jobs.queue import inline
from labeling.api import data
from tests.shortcuts import json_lines, run
from tests.texts import topic_rows


@pytest.fixture
def api(owner, make_project):
    make_project(["我住在北京 now"], ["LOC"])
    client = APIClient()
    client.credentials(HTTP_AUTHORIZATION=f"Token {issue(owner)}")
    return lambda route, body=None, project="test", format="json": (
        client.get(f"/api/projects/{project}/{route}")
        if body is None
        else client.post(f"/api/projects/{project}/{route}", body, format=format)
    )


def test_import_next_submit_status_and_export(api):
    body = {"documents": [{"text": "Win now", "id": "x"}], "task": "documents", "labels": ["spam", "ham"]}
    assert api("import", body, "mail").json().items() >= {"documents": 1, "resent": 0, "notes": []}.items()
    (item,) = api("next", {}, "mail").json()["items"]
    assert api("submit", {"sentence": item["sentence"], "label": "spam"}, "mail").json() == {"stored": True}
    assert api("submit", {"sentence": item["sentence"], "label": "ham"}, "mail").status_code == 409
    assert api("next", {}, "mail").json()["state"] == "finished"
    assert api("status", None, "mail").json()["sentences"]["human"] == 1
    expected = {"id": "x", "text": "Win now", "meta": {}, "label": "spam", "source": "human"}
    assert json_lines(api("export", None, "mail").getvalue().decode()) == [expected]
    assert "Win now" in api("export?format=csv", None, "mail").getvalue().decode()


def test_a_span_can_be_given_by_offsets_in_text_without_spaces(api):
    (item,) = api("next", {}).json()["items"]
    api("submit", {"sentence": item["sentence"], "spans": [{"start": 3, "end": 5, "label": "LOC"}]})
    assert json_lines(run("export", "test"))[0]["labels"] == ["O", "O", "O", "B-LOC", "I-LOC", "O"]


@pytest.mark.parametrize(
    ("body", "field", "cause"),
    [
        ({"spans": [{"start": 3, "end": 99, "label": "LOC"}]}, "spans", "past the end"),
        ({"spans": [{"start": 6, "end": 8, "label": "LOC"}]}, "spans", "edges"),
        ({"spans": [{"start": 3, "end": 5, "label": "CITY"}]}, "spans", "CITY"),
        ({"labels": ["O"] * 5 + ["B-CITY"]}, "labels", "B-CITY"),
        ({"labels": ["O"]}, "labels", "takes 6"),
        ({}, "labels", "exactly one"),
        ({"sentence": 999, "labels": ["O"]}, "sentence", "no such"),
    ],
)
def test_a_bad_answer_gets_400_naming_the_field(api, body, field, cause):
    (item,) = api("next", {}).json()["items"]
    response = api("submit", {"sentence": item["sentence"]} | body)
    assert response.status_code == 400
    assert cause in response.json()[field][0]
    assert not Project.objects.get().answers.exists()


def test_another_projects_sentence_is_not_accepted(api, make_project):
    foreign = make_project(["x"], ["LOC"], name="other").sentences.get()
    assert api("submit", {"sentence": foreign.pk, "labels": ["O"]}).status_code == 400


def test_imported_offsets_past_the_end_get_400_and_create_nothing(api):
    response = api("import", {"documents": [{"text": "Ada", "words": ["Ada"], "offsets": [[0, 9]]}]}, "new")
    assert response.status_code == 400
    assert "offsets" in response.json()["documents"][0]
    assert not Project.objects.filter(name="new").exists()


def test_import_options_are_checked_and_named_as_the_api_names_them(api):
    rows = [{"body": "Win now", "label": "spam"}]
    assert list(api("import", {"documents": rows, "unlabelled": True}, "new").json()) == ["unlabelled"]
    assert "`text_column` 'x'" in api("import", {"documents": rows, "text_column": "x"}, "new").text
    assert api("import", {"documents": rows, "label_column": ""}, "new", "json").status_code == 201
    assert api("status", None, "new").json()["sentences"]["imported"] == 0


def test_a_bad_label_name_stores_nothing(api):
    assert api("import", {"documents": [{"text": "Ada"}], "labels": ["a\nb"]}, "new").status_code == 400
    assert not Project.objects.filter(name="new").exists()


def test_a_large_file_is_imported_by_a_worker(api, monkeypatch):
    monkeypatch.setattr(data, "IMPORTED_AT_ONCE_BYTES", 5)
    response = api("import", {"file": SimpleUploadedFile("a.txt", b"one\ntwo\n")}, format="multipart")
    assert response.status_code == 202
    running.run(response.json()["job"])
    assert api("status").json()["sentences"]["total"] == 3


def test_predict_needs_a_model_and_a_worker(api, make_project):
    make_project(topic_rows(40), name="topics")
    body = {"texts": ["a bowl of noodle soup"]}
    assert api("predict", body, "topics").status_code == 409
    run("fit", "topics")
    assert api("predict", body, "topics").status_code == 503
    with inline():
        assert api("predict", body, "topics").json()["predictions"][0]["label"] == "food"
