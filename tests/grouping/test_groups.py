"""Discovering labels through the command, the page and the API."""

import pytest
from django.core.management import CommandError
from django.urls import reverse

from corpus.models import Evidence, SourceKind, SourceOpinion
from corpus.tasks import scheme_of
from inference.models import COMBINED, guessing_model
from inference.store import scores_of
from jobs.models import Job
from jobs.progress import silent
from jobs.queue import inline
from labeling import changes
from labeling.grouping import groups
from labeling.grouping.naming import name_in
from labeling.removing import remove_document
from labeling.rounds.advancing import advance
from tests.prompting.conftest import endpoint  # noqa: F401
from tests.prompting.helpers import completion
from tests.shortcuts import exported, json_lines, run
from tests.texts import topic_rows

ROWS = [row | {"id": f"m{number}"} for number, row in enumerate(topic_rows(60))]
TOPIC_OF = {row["id"]: row["label"] for row in ROWS}
RAW = [{"id": row["id"], "text": row["text"]} for row in ROWS]
COUNT = len(set(TOPIC_OF.values()))
one_machine = pytest.mark.one_machine


@pytest.fixture
def project(make_project, owner, client):
    client.force_login(owner)
    return make_project(RAW, task="documents")


@pytest.fixture
def grouped(project):
    run("discover", "test", "--groups", 6)
    return groups.current(project)


@pytest.fixture
def press(client):
    def press(action, **fields):
        with inline():
            return client.post(reverse("discover", args=["test"]), {"action": action, **fields}, follow=True)

    return press


def test_accepted_groups_are_labels_and_opinions_and_never_evidence(project):
    lines = json_lines(run("discover", "test", "--groups", COUNT))
    assert sorted(key for line in lines for key in line["documents"]) == sorted(TOPIC_OF)
    assert [len({TOPIC_OF[key] for key in line["documents"]}) for line in lines] == [1] * COUNT
    assert not project.labels.exists()

    for _ in range(2):
        assert json_lines(run("discover", "test", "--accept")) == lines
    scheme, name_of = scheme_of(project), {key: line["name"] for line in lines for key in line["documents"]}
    assert [label.name for label in scheme.labels] == [line["name"] for line in lines]
    assert project.sources.get().kind == SourceKind.GROUPS
    assert not project.sentences.exclude(origin="", labels=[], evidence=Evidence.NONE).exists()

    advance(project.pk, silent)
    model = guessing_model(project)
    guesses = dict(zip(scores_of(model).ids.tolist(), scheme.tags(scores_of(model).code), strict=True))
    assert model.kind == COMBINED
    assert {key: guesses[pk] for pk, key in project.sentences.values_list("pk", "document__key")} == name_of


def test_raw_text_that_came_in_as_words_becomes_documents_with_nothing_lost(make_project):
    long = {"id": "long", "text": "  ".join(row["text"] + "." for row in RAW[:30]) + "\n"}
    project = make_project([*RAW, long])
    assert project.task == "words" and project.sentences.count() > project.documents.count()
    lines = json_lines(run("discover", "test", "--accept"))
    project.refresh_from_db()
    assert [(row["id"], row["text"]) for row in exported(project)] == [
        tuple(one.values()) for one in [*RAW, long]
    ]
    assert project.task == "documents" and SourceOpinion.objects.count() == project.sentences.count() == 61
    assert [label.name for label in project.labels.all()] == [line["name"] for line in lines]


@one_machine
def test_what_cannot_be_grouped_is_refused(make_project):
    make_project(RAW, ["PER"], name="names")
    make_project(RAW[:3], name="few", task="documents")
    for arguments, cause in [
        (["names"], "whole documents"),
        (["few"], "at least 10"),
        (["few", "--groups=0"], "2 to"),
    ]:
        with pytest.raises(CommandError, match=cause):
            run("discover", *arguments)


@one_machine
def test_a_group_says_nothing_of_a_documents_other_labels(make_project):
    make_project(RAW, multilabel=True)
    run("discover", "test", "--groups", 3, "--accept")
    assert {one.codes.count(None) for one in SourceOpinion.objects.all()} == {2}


@one_machine
def test_regrouping_keeps_the_owners_work(project, grouped, press):
    a, b, c, d, *_ = grouped
    typed = {"shown": [a.pk, b.pk], f"name-{a.pk}": "<b>Mine</b>", f"was-{a.pk}": a.name}
    page = press("merge", ticked=[a.pk, b.pk], **typed, **{f"name-{b.pk}": b.name, f"was-{b.pk}": b.name})
    assert "&lt;b&gt;Mine" in page.text and "<b>Mine" not in page.text
    assert groups.CHANGED in press("merge", ticked=[a.pk, b.pk]).text
    press(f"drop:{c.pk}")
    press(f"split:{d.pk}")
    assert groups.CHANGED in press(f"split:{d.pk}").text
    press("find:7")

    now = groups.current(project)
    assert sorted(pk for group in now for pk in group.documents) == sorted(
        pk for one in grouped for pk in one.documents
    )
    assert sum(group.state == "open" for group in now) == 7
    assert (now[0].name, set(now[0].documents)) == ("<b>Mine</b>", {*a.documents, *b.documents})
    assert (now[1].pk, now[1].state) == (c.pk, "dropped")
    assert {*now[2].documents, *now[3].documents} == set(d.documents)
    assert len({group.name.casefold() for group in now}) == 8
    press("afresh")
    assert not {group.pk for group in now} & {group.pk for group in groups.current(project)}


@one_machine
def test_an_old_tab_undoes_no_name_and_a_refusal_loses_none(project, grouped, press):
    a, b, *_ = grouped
    groups.rename(project, {a.pk: "newer"})
    old = {"shown": [a.pk, b.pk], f"name-{a.pk}": a.name, f"was-{a.pk}": a.name, f"was-{b.pk}": b.name}
    Job.objects.create(name="find_groups", subject=project.subject, arguments={})
    page = press("save", **old, **{f"name-{b.pk}": "typed"}).text
    assert groups.BUSY in page and 'value="typed"' in page and f'name-{a.pk}" value="newer"' in page
    Job.objects.all().delete()
    press("save", **old, **{f"name-{b.pk}": "typed"})
    assert [group.name for group in groups.current(project)[:2]] == ["newer", "typed"]


@one_machine
def test_the_api_and_groups_that_share_a_name(project, grouped, client):
    def call(method, route, *arguments, **body):
        with inline():
            url = reverse(route, args=["test", *arguments])
            return getattr(client, method)(url, body, content_type="application/json")

    a, b, c, d, e, f = (group.pk for group in grouped)
    call("patch", "api-group", a, name="Same")
    call("patch", "api-group", b, name="same")
    assert call("patch", "api-group", c, dropped=True).json()["state"] == "dropped"
    assert call("post", "api-accept-groups", groups=[c]).status_code == 409
    assert call("post", "api-merge-groups", groups=[d, e]).json()["size"] == grouped[3].size + grouped[4].size
    assert len(call("get", "api-group", f).json()["documents"]) == grouped[5].size
    assert call("post", "api-groups", model="nobody").status_code == 400
    listed = call("post", "api-accept-groups", groups=[a, b]).json()["groups"]
    assert [(one["name"], one["state"]) for one in listed[:2]] == [("Same", "accepted")] * 2
    assert SourceOpinion.objects.count() == grouped[0].size + grouped[1].size

    changes.remove_label(project, project.labels.get(), None)
    assert call("get", "api-group", a).json()["state"] == "open"


def test_removed_and_blind_documents_are_not_shown(project, grouped):
    group = max(grouped, key=lambda one: one.size)
    remove_document(project.documents.get(pk=group.documents[0]))
    (left,) = (one for one in groups.current(project) if one == group)
    assert left.documents == group.documents[1:]
    assert groups.samples_of([left]) != [[]]
    project.sentences.update(held_out=True)
    assert groups.samples_of([left]) == [[]]


@one_machine
def test_a_model_is_sent_text_only_when_it_is_chosen(project, endpoint):  # noqa: F811
    endpoint.reply = lambda text, request: completion('Category: "Small talk".')
    run("discover", "test", "--groups", 3)
    groups.rename(project, {groups.current(project)[0].pk: "mine"})
    assert not endpoint.requests
    mine, *others = (line["name"] for line in json_lines(run("discover", "test", "--model", "mock")))
    assert mine == "mine" and len(set(others)) == 2 and all(one.startswith("Small talk") for one in others)
    assert [0 < len(text.splitlines()) <= 10 for text in endpoint.texts] == [True, True]

    endpoint.reply = lambda text, request: (401, {}, {})
    with pytest.raises(CommandError, match="does not accept its key"):
        run("discover", "test", "--groups", 4)
    assert len(json_lines(run("discover", "test"))) == 4


@pytest.mark.parametrize(
    "reply", ["", "...", "One\nTwo", "These texts are all about a great many things", "Card […]"]
)
def test_a_rambling_reply_is_no_name(reply):
    assert name_in(reply) is None
