"""Labels that are made or proposed while annotating."""

import pytest
from django.test import Client
from django.urls import reverse

from corpus.models import Role
from labeling import changes
from labeling.models import Skip
from tests.shortcuts import answer


@pytest.fixture
def project(make_project):
    return make_project(["Rain all day", "Snow at night", "A late goal"], ["food", "sport"], task="documents")


class Person:
    def __init__(self, user):
        self.user, self.client = user, Client()
        self.client.force_login(user)

    def call(self, route, *arguments, method="post", **body):
        url = reverse(route, args=["test", *arguments])
        return getattr(self.client, method)(url, body, content_type="application/json")

    def propose(self, name, sentence, **more):
        return self.call("api-label-proposals", name=name, sentence=sentence.pk, **more)

    def page(self, route):
        return self.client.get(reverse(route, args=["test"])).text


@pytest.fixture
def people(project, owner, make_member):
    return Person(owner), Person(make_member(project, "ann")), Person(make_member(project, "ben"))


def test_accepting_gives_back_what_was_set_aside_or_forced(project, people):
    (owner, ann, ben), (rain, snow, goal) = people, project.sentences.order_by("pk")
    ids = {ann.propose("Weather", rain, note="<i>wet</i>").json()["id"] for _ in range(2)}
    (proposal,) = ids | {ben.propose(" weather", snow).json()["id"]}
    Skip.objects.bulk_create(Skip(sentence=one, user=ann.user) for one in (rain, goal))
    answer(project, ben.user, snow, ["sport"])
    (own,) = ann.call("api-label-proposals", method="get").json()["results"]
    assert own["occasions"] == [{"sentence": rain.pk, "author": "ann", "note": "<i>wet</i>"}]
    assert "proposed 1 new label" in owner.page("home") and "&lt;i&gt;wet" in owner.page("label-proposals")

    for _ in range(2):
        owner.client.post(
            reverse("decide-label-proposal", args=["test", proposal]), {"accept": "", "name": "sky"}
        )
    assert [label.name for label in project.labels.all()] == ["food", "sport", "sky"]
    assert Skip.objects.get().sentence == goal
    assert project.sentences.get(pk=snow.pk).needs_person
    assert "was accepted, as" in ann.page("annotate") and "was accepted" not in ann.page("annotate")
    assert ben.propose("WEATHER", rain).json()["label"]["name"] == "sky"
    assert owner.call("api-label-proposal", proposal, method="put", accepted=False).status_code == 409


@pytest.mark.one_machine
def test_declining_tells_why_and_adds_nothing(project, people):
    (owner, ann, ben), rain = people, project.sentences.first()
    proposal = ann.propose("weather", rain).json()["id"]
    Skip.objects.create(sentence=rain, user=ann.user)
    owner.call("api-label-proposal", proposal, method="put", accepted=False, reply="Use sport.")
    assert project.labels.count() == 2 and not Skip.objects.exists()
    assert (
        "Use sport." in ann.page("annotate") and "Use sport." in ben.propose("Weather", rain).json()["detail"]
    )


@pytest.mark.one_machine
def test_a_label_is_made_once_and_settles_its_proposal(project, people, make_member):
    (_, ann, _), rain = people, project.sentences.first()
    reviewer = Person(make_member(project, "rev", Role.REVIEWER))
    assert ann.propose("FOOD", rain).json() == {"label": {"number": 0, "name": "food"}}
    assert [ann.propose(name, rain).status_code for name in ("weather", "wet", "a\nb")] == [201, 201, 400]
    for name in ("Weather", "weather"):
        assert reviewer.call("api-create-label", name=name).json() == {
            "label": {"number": 2, "name": "Weather"}
        }
    changes.add_labels(project, ["Wet"], ask_again=False)
    assert ann.page("annotate").count("was accepted") == 2
