import random

import pytest

from jobs.queue import inline
from labeling import changes
from labeling.answers.saving import submit
from labeling.models import Purpose
from labeling.queue.leasing import lease
from labeling.queue.pacing import keep_moving
from tests.batches.weeks import batches
from tests.texts import ENDINGS, PEOPLE, tagged_rows, topic_rows

pytestmark = pytest.mark.one_machine
RENT = [
    "the tenant owes rent to the landlord",
    "my landlord raised the rent",
    "the rent is due, the landlord says",
]


def about_rent(count, seed=0):
    rng = random.Random(seed)
    texts = rng.sample([f"{one} {end} {who}" for one in RENT for end in ENDINGS for who in PEOPLE], count)
    return [{"id": f"rent-{seed}-{number}", "text": text} for number, text in enumerate(texts)]


def bare(rows):
    return [row["text"] for row in rows]


def test_a_new_topic_is_raised_once_with_no_answers_and_becomes_a_label(make_project, owner, client):
    make_project(bare(topic_rows(150)), ["food", "sport"], task="documents")
    make_project([*bare(topic_rows(40, seed=1)), *["please unsubscribe me"] * 15])
    project = make_project([*bare(topic_rows(40, seed=2)), *about_rent(20)])
    webhook = project.webhooks.create(url="https://hooks.example.org", events=["topic.found"])
    first, ordinary, new = batches()
    assert first["new_topics"] == ordinary["new_topics"] == []
    (topic,) = new["new_topics"]
    assert "landlord" in topic["name"] and set(topic["documents"]) == {row["id"] for row in about_rent(20)}
    assert batches()[2] == new and topic["name"] in webhook.deliveries.get().body
    client.force_login(owner)
    assert "has a new topic" in client.get("/p/test/").text
    assert "landlord" in client.get("/p/test/batches/").text.partition("These are typical")[2]

    url = f"/api/projects/test/topics/{topic['id']}"
    assert client.patch(url, {"label": "a\nb"}, "application/json").status_code == 400
    for _ in range(2):
        client.post(f"/p/test/batches/topics/{topic['id']}/", {"name": "rent"})
    assert client.patch(url, {"label": "lease"}, "application/json").status_code == 400
    assert [label.name for label in project.labels.all()] == ["food", "sport", "rent"]
    assert ["rent" in one.text for one in project.sentences.filter(needs_person=True)] == [True] * 6
    assert not project.sentences.exclude(labels=[]).exists()
    assert "has a new topic" not in client.get("/p/test/").text


def test_a_words_project_has_topics_and_cannot_make_them_labels(make_project, owner, client):
    make_project(tagged_rows(120), unlabeled=True)
    make_project([*(" ".join(row["words"]) for row in tagged_rows(20, seed=1)), *about_rent(20)])
    (topic,) = batches()[1]["new_topics"]
    assert sum(key.startswith("rent") for key in topic["documents"]) >= 15
    client.force_login(owner)
    url = f"/api/projects/test/topics/{topic['id']}"
    assert client.patch(url, {"label": "rent"}, "application/json").status_code == 400
    assert client.patch(url, {"dismissed": True}, "application/json").json()["dismissed"]


def asked_again(project, person, label):
    """Answer the rechecks alone, and return their texts."""
    code, texts = 2 * project.labels.get(name=label).number, []
    with inline():
        keep_moving(project)
        while project.tickets.filter(purpose=Purpose.RECHECK).exists():
            sentence = lease(project, person)[0].sentence
            texts.append(sentence.text)
            submit(project, person, sentence, [code] if "rent" in sentence.text else sentence.labels)
    return texts


@pytest.mark.parametrize("is_split", [False, True])
def test_a_new_label_asks_again_only_where_it_is_likely(make_project, owner, client, is_split):
    misfiled = [row | {"label": ["food", "sport"][number % 2]} for number, row in enumerate(about_rent(12))]
    project = make_project([*topic_rows(60), *misfiled])
    parent = {"split_from": project.labels.get(name="food").number} if is_split else {"ask_again": True}
    client.force_login(owner)
    client.post("/api/projects/test/labels", {"names": ["housing"]} | parent, "application/json")
    assert not project.sentences.filter(needs_person=True).exists()
    texts = asked_again(project, owner, "housing")
    assert sum("rent" in text for text in texts) == (6 if is_split else 12) and len(texts) <= 25


def test_nothing_is_asked_again_unless_the_owner_wants_it(make_project, owner):
    changes.add_labels(project := make_project(topic_rows(30)), ["housing"], ask_again=False)
    assert asked_again(project, owner, "housing") == []
