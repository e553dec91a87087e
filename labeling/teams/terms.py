"""The owner's changes to how the team works."""

from typing import Any

from django.contrib.auth.models import User
from django.db.models import QuerySet

from corpus.models import Project
from jobs.models import Lane
from jobs.queue import enqueue
from labeling.answers import settling
from labeling.answers.settling import weigh_votes_soon
from labeling.locking import locked
from labeling.models import Teamwork


def set_teamwork(project: Project, **terms: Any) -> None:
    """Sentences that already have as many answers as are now needed stop waiting for more."""
    with locked(project):
        teamwork, _ = Teamwork.objects.update_or_create(project=project, defaults=terms)
        settling.count_again(project)
        weigh_votes_soon(project, settle=teamwork.settle_by_votes)


def people_of(project: Project) -> QuerySet[User]:
    return User.objects.filter(pk__in=project.answers.values("user"))


def start_withdrawal(project: Project, user_id: int) -> None:
    enqueue(
        "labeling.answers.withdrawing.withdraw_person",
        {"project_id": project.pk, "user_id": user_id},
        title="Withdrawing one person's work",
        lane=Lane.FILES,
        subject=project.subject,
        key=f"withdraw:{project.pk}:{user_id}",
    )
