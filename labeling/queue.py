"""Handing out sentences: leases, skips, and random work for when there is no plan."""

from collections.abc import Collection, Iterable
from datetime import timedelta

from django.conf import settings
from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Max, Q, QuerySet
from django.utils import timezone

from corpus.models import Project, Sentence
from labeling.core.batches import FIRST_ROUND, varied
from labeling.models import Audit, Purpose, Skip, Ticket

MOST_HELD = 10
RANDOM_CANDIDATES = 300
RECENTLY = timedelta(days=7)


def unheld(project: Project) -> QuerySet[Ticket]:
    return project.tickets.filter(Q(holder=None) | Q(expires_at__lt=timezone.now()))


def undecided(project: Project) -> QuerySet[Sentence]:
    return project.sentences.filter(origin="")


def is_auditing(project: Project) -> bool:
    return project.audits.filter(state__in=[Audit.State.RUNNING, Audit.State.PASSED]).exists()


def has_colleague(project: Project, user_id: int | None) -> bool:
    """Whether someone else has been labelling here lately, and so could give a second opinion."""
    recent = project.answers.filter(created_at__gte=timezone.now() - RECENTLY, user__isnull=False)
    return recent.exclude(Q(user_id=user_id)).exists()


@transaction.atomic
def lease(project: Project, user: User, count: int = 1, have: Collection[int] = ()) -> list[Ticket]:
    """Renew this person's leases, and return up to `count` tickets whose sentences are not in `have`."""
    expires_at = timezone.now() + settings.LEASE_TIME
    mine = project.tickets.filter(holder=user)
    held = mine.update(expires_at=expires_at)
    wanted = mine.exclude(sentence_id__in=have).select_related("sentence__document").order_by("position")
    missing = min(count - (wanted.count() if held else 0), MOST_HELD - held)
    if missing > 0:
        skipped = Skip.objects.filter(user=user).values("sentence_id")
        free = unheld(project).exclude(Q(not_for=user) | Q(sentence_id__in=skipped) | Q(sentence_id__in=have))
        first = free.order_by("position").values_list("pk", flat=True)
        chosen = list(first[:missing])
        if len(chosen) < missing and _add_random_tickets(project, user):
            chosen = list(first[:missing])
        # The condition is repeated, so that the database picks one winner.
        unheld(project).filter(pk__in=chosen).update(holder=user, expires_at=expires_at)
    return list(wanted[:count])


def _add_random_tickets(project: Project, user: User) -> bool:
    """Nobody waits for a model: with nothing planned they get a varied random batch."""
    if is_auditing(project):
        return False
    unqueued = project.sentences.filter(ticket=None).exclude(skips__user=user)
    batch = _varied_tickets(unqueued.filter(needs_person=True), Purpose.RECHECK)
    batch = batch or _varied_tickets(
        unqueued.filter(origin="", held_out=False).order_by("-lot"), Purpose.SUPPORT
    )
    # The first batch is all support, so that a model comes soon.
    if not batch or project.answers.exists():
        blind = unqueued.filter(origin="", held_out=True, needs_person=False).order_by("lot")
        batch += tickets_for(blind.values_list("pk", flat=True)[: FIRST_ROUND // 2], Purpose.CALIBRATION)
    _append(
        project, batch, first_position=project.tickets.aggregate(last=Max("position", default=0))["last"] + 1
    )
    return bool(batch)


def _varied_tickets(sentences: QuerySet[Sentence], purpose: Purpose) -> list[Ticket]:
    found = list(sentences.values_list("pk", "text")[:RANDOM_CANDIDATES])
    order = varied([text for _, text in found], FIRST_ROUND)[:FIRST_ROUND]
    return tickets_for((found[index][0] for index in order), purpose)


def tickets_for(sentence_ids: Iterable[int], purpose: Purpose) -> list[Ticket]:
    return [Ticket(sentence_id=pk, purpose=purpose) for pk in sentence_ids]


def _append(project: Project, tickets: list[Ticket], first_position: int) -> None:
    for position, ticket in enumerate(tickets, first_position):
        ticket.project, ticket.position = project, position
    Ticket.objects.bulk_create(tickets, ignore_conflicts=True)


@transaction.atomic
def replace_tickets(project: Project, tickets: list[Ticket]) -> None:
    """Swap in a new queue, in the order given. What people hold stays with them."""
    unheld(project).delete()
    _append(project, tickets, first_position=0)


def skips_of(project: Project, user: User) -> QuerySet[Skip]:
    """This person's skips that still stand in the way."""
    return Skip.objects.filter(user=user, sentence__project=project).filter(
        Q(sentence__origin="") | Q(sentence__needs_person=True)
    )


def unskip(project: Project, user: User) -> None:
    Skip.objects.filter(user=user, sentence__project=project).delete()
