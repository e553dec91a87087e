"""The Model screen, from made-up outcomes and from a real fit."""

import numpy as np
import pytest
from django.urls import reverse

from corpus.tasks import scheme_of
from inference.calibration.outcomes import Outcomes, summarise
from inference.kinds.memory.kind import fit
from jobs.models import Job
from tests.texts import topic_rows

URL = "/p/test/model/"

pytestmark = pytest.mark.one_machine


@pytest.fixture(autouse=True)
def as_owner(client, owner):
    client.force_login(owner)


def publish(project, truth, label, probability=0.9, pooled=()):
    """A model with no files, whose every set is its guess alone."""
    codes, rows = scheme_of(project).codes, np.arange(len(truth))
    sets = np.eye(len(codes), dtype=bool)[label]
    outcomes = Outcomes(truth, label, np.full(len(rows), probability), sets, rows % 26, rows / 1000, rows)
    return project.models.create(
        version=project.models.count() + 1,
        codes=codes,
        pooled_codes=[codes[index] for index in pooled],
        summary=summarise(outcomes, None, pooled, 100),
        was_trained=True,
        trained_on=50,
        support=50,
        calibration=len(rows),
        has_files=False,
    )


def test_with_no_model_it_says_what_to_do(client, make_project):
    make_project(topic_rows(5))
    assert "No model yet" in client.get(URL).text
    assert client.get(URL, {"version": "1"}).status_code == 404


def test_a_thin_sample_gives_no_figure(client, make_project):
    publish(make_project(topic_rows(20)), np.zeros(29, int), np.zeros(29, int))
    page = client.get(URL).text
    assert "Too little to judge" in page and "%" not in page.split("<main")[1]


def test_a_boastful_model_and_a_badly_covered_label_are_named(client, make_project):
    project, truth = make_project(topic_rows(20)), np.arange(400) % 2
    publish(project, truth, truth, probability=0.99)
    publish(project, truth, np.where(np.arange(400) < 100, 0, truth), probability=0.99)
    response = client.get(URL)
    first, second = (label.name for label in scheme_of(project).labels)
    assert response.context["report"].matrix() == [(first, [200, 0]), (second, [50, 150])]
    assert response.context["report"].judged_labels()[0]["name"] == second
    assert "Too sure" in response.text and "Below 95%" in response.text
    old = client.get(URL, {"version": "1"}).text
    assert "Too sure" not in old and "Below 95%" not in old and "87.5%" in old


def test_many_labels_are_pooled_and_listed_as_pairs_under_their_present_names(client, make_project):
    project = make_project([{"text": "a b", "label": f"intent {n}"} for n in range(77)] * 2, task="documents")
    truth = np.arange(385) % 77
    publish(project, truth, np.where(truth == 3, 4, truth), pooled=range(77))
    project.labels.filter(number=scheme_of(project).labels[3].number).update(name="<renamed>")
    response = client.get(URL)
    (pair,) = response.context["report"].confusions()["first"]
    assert (pair["truth"], pair["count"], pair["of"]) == ("<renamed>", 5, 5)
    assert "&lt;renamed&gt;" in response.text and "Rare labels together" in response.text
    assert "77 labels have too few examples" in response.text


def test_a_fit_stores_its_summary(client, make_project):
    model = fit(make_project(topic_rows(200)))
    model.refresh_from_db()
    assert model.summary["overall"]["rows"] == model.calibration
    assert model.summary["overall"]["right"]["share"] > 0.9
    assert "of its best guesses are right" in client.get(URL).text
    assert "is now in use" in client.get(URL, {"since": "0"}).text


def test_the_button_starts_one_job_however_often_it_is_pressed(client, make_project):
    project = make_project(topic_rows(5))
    for _ in range(2):
        response = client.post(reverse("finetune", args=["test"]), follow=True)
    job = Job.objects.get(name="finetune")
    assert (job.arguments, job.lane) == ({"project_id": project.pk}, "models")
    assert "Fine-tuning the encoder" in response.text
