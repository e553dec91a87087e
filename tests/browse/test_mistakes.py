import numpy as np
import pytest

from inference.core.data import Task
from jobs import running
from jobs.errors import Refusal
from jobs.models import Job
from labeling.browse import mistakes
from labeling.browse.core.suspicion import worth_reading
from labeling.browse.mistake_search import search
from labeling.models import GoldCheck
from tests.shortcuts import answer, exported
from tests.texts import TOPICS, tagged_rows, topic_rows

pytestmark = pytest.mark.django_db
API = "/api/projects/test/mistakes"


@pytest.fixture
def project(make_project):
    """The first five labels are wrong, and the fifth is in the calibration sample."""
    wrong = [{"text": text, "label": "sport"} for text in TOPICS["food"][:3]]
    wrong += [{"text": text, "label": "food"} for text in TOPICS["sport"][:2]]
    project = make_project(wrong + topic_rows(80))
    project.sentences.update(held_out=False)
    project.sentences.filter(document__key="5").update(held_out=True)
    return project


def keys(project):
    return {suspect.sentence.document.key for suspect in mistakes.offered(project)}


def test_planted_mistakes_come_first_and_choices_are_remembered(project, owner, client):
    client.force_login(owner)
    assert client.post(f"{API}/search").status_code == 202
    running.run(Job.objects.get(title=mistakes.JOB_TITLE).pk)
    first = client.get(API, {"page_size": 3}).json()
    found = first["results"] + client.get(first["next"]).json()["results"][:1]
    assert {one["document"] for one in found} == {"1", "2", "3", "4"} and "5" not in keys(project)
    taken, kept, edited, gold = found

    def choose(one, choice):
        body = {"sentence": one["sentence"], "choice": choice}
        return client.post(f"{API}/choose", body, "application/json").status_code

    def line(one):
        return next(
            [row["label"], row["source"]] for row in exported(project) if row["id"] == one["document"]
        )

    assert choose(taken, "take") == choose(taken, "take") == choose(kept, "keep") == 200
    assert line(taken) == [*taken["suggestion"], "human"] and line(kept) == [*kept["labels"], "imported"]
    assert choose(taken, "undo") == 200 and line(taken) == [*taken["labels"], "imported"]
    assert choose(taken, "take") == 200
    answer(project, owner, project.sentences.get(pk=edited["sentence"]), edited["labels"], replace=True)
    GoldCheck.objects.create(project=project, sentence_id=gold["sentence"])
    assert choose(edited, "take") == choose(gold, "take") == choose(kept, "take") == 409
    search(project.pk)
    assert not keys(project) & {"1", "2", "3", "4", "5"}


def test_an_overlooked_name_is_found_and_suggested(make_project):
    rows = tagged_rows(40)
    right, rows[0]["labels"] = rows[0]["labels"], ["O"] * len(rows[0]["words"])
    project = make_project(rows)
    project.sentences.update(held_out=False)
    search(project.pk)
    suspect = next(mistakes.offered(project))
    assert suspect.sentence.document.key == "1"
    assert [code > 0 for code in suspect.suggestion] == [tag != "O" for tag in right]


@pytest.mark.parametrize(("unsure", "undoubted", "offered"), [(300, 900, 301), (30, 90, 1), (900, 300, 1)])
def test_a_weak_second_opinion_offers_only_what_it_is_sure_of(unsure, undoubted, offered):
    scores = np.repeat([0, 0.7, 0.99], [undoubted, unsure, 1])
    found = worth_reading(Task("words", 2, 0, (-1, -1)), scores)
    assert (len(found), scores[found[0]]) == (offered, 0.99)


def test_too_few_labels_are_refused(make_project, client, owner):
    with pytest.raises(Refusal, match="20 labelled documents"):
        search(make_project(topic_rows(5)).pk)
    client.force_login(owner)
    assert "Too few labels to check" in client.get("/p/test/review/mistakes/").text
