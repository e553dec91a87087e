"""For each kind of job: what queues it and, after the `yield`, what must be true once it is done."""

import json
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from django.contrib.auth.models import User
from django.core.files.base import ContentFile

from benchmarks.tiny_encoder import write_tiny_encoder
from corpus import uploads
from corpus.importing import ImportOptions, import_files
from corpus.labels import rename_labels
from corpus.models import Project, Role
from corpus.projects import find_project
from discovery import claims, hunters, hunts, steps
from discovery.models import Hunt
from inference import store
from inference.cascade.models import cascade_of, start_cascade
from inference.comparing import method_of
from inference.encoder_names import SMALL_ENCODER
from inference.kinds import choosing
from inference.models import current_model
from inference.prompting import drafting
from inference.sources.language.models import Prompt
from jobs.models import Lane
from jobs.progress import silent
from jobs.queue import enqueue, inline
from labeling.browse import bulk, indexing, mistakes
from labeling.browse.finding import Filters
from labeling.browse.models import Check, Segment
from labeling.browse.rules import make_rule
from labeling.changes import set_promise, set_teamwork
from labeling.checking.starting import start_checking
from labeling.conversion.starting import start_converting
from labeling.models import BLIND, latest_round
from labeling.patterns import matching
from labeling.queue.leasing import lease
from labeling.queue.pacing import keep_moving
from labeling.simulation import Annotators, read_gold, simulate
from labeling.teams.disputes import disputes
from tests.discovery import spam
from tests.installation import eventually
from tests.prompting.helpers import INSTRUCTION, reviews
from tests.shortcuts import answer, exported
from tests.system.site import ANNOTATORS, LABELS, notes
from tests.texts import topic_rows

KINDS = {}


def kind(scenario):
    KINDS[scenario.__name__] = scenario
    return scenario


@contextmanager
def file_of(rows):
    with TemporaryDirectory() as folder:
        path = Path(folder, "rows.jsonl")
        path.write_text("".join(json.dumps(row) + "\n" for row in rows))
        yield path


def new_project(name, rows, encoder=SMALL_ENCODER, **options):
    project = Project(name=name)
    with file_of(rows) as path:
        import_files(project, [(path, path.name)], ImportOptions(encoder=encoder, **options))
    return project


def owner():
    return User.objects.get(username="owner")


def queue(name, project, lane=Lane.MODELS, **arguments):
    enqueue(name, {"project_id": project.pk, **arguments}, title="", lane=lane, subject=project.subject)


@contextmanager
def a_newer_model():
    project = find_project("notes")
    before = current_model(project).version
    yield project
    assert current_model(project).version > before and not current_model(project).is_damaged


@kind
def import_upload():
    project, rows = new_project("imported", notes(0, 10, labelled=True)), notes(10, 6000)
    file = ContentFile("".join(json.dumps(row) + "\n" for row in rows).encode(), name="more.jsonl")
    uploads.start_import(uploads.receive(owner(), file, None), project, ImportOptions())
    yield
    assert [row["text"] for row in exported(project)] == [row["text"] for row in notes(0, 6010)]


@kind
def check_labels():
    project = new_project("checked", notes(0, 3000, labelled=True))
    start_checking(project)
    yield
    assert project.sources.get().opinions.count() == project.sentences.filter(origin="").count() == 3000


@kind
def convert_to_spans():
    rows = [{"text": f"Bank of Rome {n}", "spans": [[0, 12, "ORG"], [8, 12, "LOC"]]} for n in range(1500)]
    project = new_project("converted", rows)
    start_converting(project)
    yield
    project.refresh_from_db()
    assert [len(row["spans"]) for row in exported(project)] == [2] * 1500


@kind
def advance():
    with a_newer_model() as project:
        project.revise()
        keep_moving(project)
        yield


@kind
def repair_model():
    with a_newer_model() as project:
        store.damaged(current_model(project))
        yield


@kind
def make_model():
    with a_newer_model() as project:
        choosing.choose_kind(project, "memory")
        yield


@kind
def finetune():
    with TemporaryDirectory() as folder:
        project = new_project("tuned", topic_rows(60), str(write_tiny_encoder(Path(folder))))
        queue("finetune", project)
        yield
    assert "tuned" in current_model(project).encoder


@kind
def explain_guesses():
    project = find_project("notes")
    project.tickets.exclude(purpose__in=BLIND).update(deciding=[], is_led=True)
    enqueue(
        "explain_guesses",
        {"round_id": latest_round(project).pk},
        title="",
        lane=Lane.MODELS,
    )
    yield
    assert any(project.tickets.values_list("deciding", flat=True))


@kind
def calibrate():
    project = new_project("compared", notes(0, 320, labelled=True))
    with inline():
        queue("make_model", project)
    queue("calibrate", project, method="best")
    yield
    assert method_of(current_model(project))


@kind
def build_cascade():
    project = find_project("notes")
    start_cascade(project, ["words"], 0.2, 0.2)
    yield
    assert cascade_of(project).stages == ["words"]


@kind
def find_mistakes():
    project = find_project("notes")
    mistakes.start_search(project)
    yield
    assert Check.objects.filter(project=project).exists()


@kind
def update_index():
    project = find_project("notes")
    indexing.ask_for_index(project)
    yield
    assert Segment.objects.filter(project=project).exists()


def start_batch(name):
    project = new_project(name, notes(0, 2, labelled=True) + [{"text": "same words"}] * 1500)
    label = project.labels.first().name
    return bulk.start(project, owner(), make_rule(project, Filters(search="same"), [], label, False, False))


@kind
def apply_rule():
    batch = start_batch("batch")
    yield
    given = list(batch.project.answers.values_list("sentence", flat=True))
    assert len(given) == len(set(given)) > bulk.MOST_AT_ONCE


@kind
def undo_rule():
    with inline(), patch("labeling.browse.bulk.keep_moving"):  # no model is needed
        batch = start_batch("undone")
    bulk.undo(batch)
    yield
    assert {row["label"] for row in exported(batch.project)[2:]} == {None}


@kind
def withdraw_person():
    project = new_project("withdrawn", notes(0, 20, labelled=True), unlabeled=True)
    for sentence in project.sentences.all()[:3]:
        answer(project, owner(), sentence, ["red"])
    queue("withdraw_person", project, Lane.FILES, user_id=owner().pk)
    yield
    assert {row["label"] for row in exported(project)} == {None}


@kind
def weigh_votes():
    project = new_project("disputed", notes(0, 4), task="documents", labels=LABELS)
    project.sentences.update(held_out=False)
    set_teamwork(project, overlap=2)
    for name, label in zip(ANNOTATORS, LABELS, strict=False):
        user = project.members.create(user=User.objects.get(username=name), role=Role.ANNOTATOR).user
        lease(project, user, 4)
        answer(project, user, project.sentences.earliest("pk"), [label])
    yield
    assert disputes(project).get().sureness is not None


def drafted(name, **options):
    project = new_project(name, reviews(60), **options)
    drafting.edit(project, model="mock", instruction=INSTRUCTION)
    return project


@kind
def try_prompt():
    project = drafted("tried", unlabeled=True)
    drafting.try_out(project, 5)
    yield
    assert len(Prompt.objects.get(project=project).trial["answers"]) == 5


@kind
def report_on_prompt():
    project = drafted("reported")
    project.sentences.update(held_out=False)
    project.sentences.filter(pk__in=project.sentences.order_by("pk")[: drafting.FEWEST_REPORTED]).update(
        held_out=True
    )
    drafting.report(project, drafting.FEWEST_REPORTED, 2)
    yield
    assert Prompt.objects.get(project=project).report["documents"] == drafting.FEWEST_REPORTED


@kind
def start_prompt():
    project = drafted("prompted")
    drafting.start(project)
    yield
    assert eventually(lambda: current_model(project)).kind == "prompted"


@kind
def match_pattern():
    project = new_project("matched", notes(0, 2, labelled=True) + [{"text": "same words"}] * 1500)
    pattern = matching.add(
        project, matching.make_pattern(project, project.labels.first().name, expression="^same")
    )
    yield
    assert pattern.source.opinions.count() == 1500


@kind
def weigh_checks():
    rows = topic_rows(300)
    project = new_project("certified", rows, unlabeled=True)
    set_promise(project, alpha=0.2)
    with inline(), file_of(rows) as path:
        simulate(project, Annotators(read_gold(project, [path])), silent)
    rename_labels(project, {0: ("renamed", "1")})
    before = exported(project), project.releases.count()
    queue("weigh_checks", project, Lane.FILES)
    yield
    assert exported(project) == before[0] and project.releases.count() == before[1] + 1


def new_hunt(name):
    project = new_project(name, spam.rows(predicted=True), unlabeled=True)
    return hunts.create_hunt(project, "imported", critical="spam")


@kind
def prepare_hunt():
    hunt = new_hunt("prepared")
    yield
    hunt.refresh_from_db()
    assert hunt.state == Hunt.State.DRAFT
    assert hunt.candidates.count() == len(hunts.pool_of(hunt)) == len(spam.SPAM + spam.BLIND_SPOT)


@kind
def fix_model():
    with inline():
        hunt = new_hunt("fixed")
    hunts.start(hunt, {}, {})
    step = steps.next_step(hunters.team_hunter(hunt, owner()))
    steps.answer(step, "identify")
    claims.decide(step, "confirmed")
    hunts.request_fix(hunt)
    yield
    assert hunt.fixes.latest("pk").report["answers"]["errors"] == 1
