"""What tests ask of backstage.py."""

from datetime import timedelta
from unittest.mock import patch

from django.contrib.auth.models import User
from django.db import connection
from django.db.models import F, Sum

from corpus import storage
from corpus.models import Project, Role
from corpus.projects import find_project
from corpus.tokens.issuing import issue
from corpus.webhooks import hosts
from crowd.models import Entry
from discovery import hunts
from discovery.models import Hunt, Vote
from inference.models import current_model
from jobs.models import Job
from labeling.queue.pacing import keep_moving


def accounts(annotators):
    users = [User.objects.create_superuser("owner"), *map(User.objects.create_user, annotators)]
    return {user.username: issue(user) for user in users}


def add_annotators(project, names):
    members = find_project(project).members
    for user in User.objects.filter(username__in=names):
        members.create(user=user, role=Role.ANNOTATOR)


def allow_webhooks(host):
    hosts.allow(host)


def projects():
    return sorted(Project.objects.values_list("name", flat=True))


def answers(project):
    given = find_project(project).answers.filter(withdrawn_at=None)
    return list(given.values_list("user__username", "sentence__document__key", "purpose"))


def job(pk):
    return Job.objects.values("state", "attempts", "error", "done").get(pk=pk)


def has_settled(project):
    return not Job.objects.filter(subject=find_project(project).subject, state__in=Job.ACTIVE).exists()


def revise(project):
    find_project(project).revise()


def lose_next_refit(project):
    """A job's row with no message in the broker."""
    with patch("jobs.queue.wake_worker"):
        revise(project)
        keep_moving(find_project(project))
    assert not has_settled(project)


def let_time_pass(minutes):
    Job.objects.exclude(state__in=Job.ACTIVE).update(touched_at=F("touched_at") - timedelta(minutes=minutes))


def empty_the_write_ahead_log():
    """SQLite would otherwise have megabytes of its own to write over."""
    if connection.vendor == "sqlite":
        connection.cursor().execute("PRAGMA wal_checkpoint(TRUNCATE)")


def truncate_model(project):
    """In the store, and in the copy of the web server, whose folder this process has."""
    folder = storage.fetch(current_model(find_project(project)).folder)
    for path in storage.stored(folder):
        start = path.read_bytes()[: path.stat().st_size // 2]
        path.unlink()
        path.write_bytes(start)
    storage.keep(folder)


def create_hunt(project):
    return hunts.create_hunt(find_project(project), "imported", critical="spam").pk


def start_hunt(pk, places):
    """With a budget for exactly so many workers. Returns the token of their link."""
    hunt = Hunt.objects.get(pk=pk)
    hunts.start(hunt, {"steps_each": 2, "votes_each": 1}, {"asks_background": False})
    hunts.set_terms(hunt, {}, {"budget": places * hunt.worker_cap})
    return hunt.study.token


def hunt_records(pk):
    hunt = Hunt.objects.get(pk=pk)
    entries = Entry.objects.filter(worker__study=hunt.study)
    owed = hunt.study.workers.annotate(owed=Sum("entries__held") + Sum("entries__earned"))
    return {
        "steps": list(hunt.steps.exclude(action="").values_list("pk", "action")),
        "votes": list(Vote.objects.filter(hunter__hunt=hunt, is_cast=True).values_list("pk", "label")),
        "candidates": list(hunt.steps.filter(kind="real").values_list("candidate", flat=True)),
        "ledger": [held + earned for held, earned in entries.order_by("pk").values_list("held", "earned")],
        "committed": hunt.study.committed,
        "budget": hunt.study.budget,
        "over_their_cap": owed.filter(owed__gt=F("cap")).count(),
    }
