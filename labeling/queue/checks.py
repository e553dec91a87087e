"""Queueing blind checks, for other people than those who have answered already. Callers hold the lock."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from datetime import timedelta

from django.conf import settings
from django.db.models import Min, Q, QuerySet
from django.utils import timezone

from corpus.models import Project
from labeling.models import CHECKS, FRONT_OF_QUEUE, Answer, Purpose, Skip, Ticket
from labeling.queue.leasing import LATER, PROMISED, unheld

RECENTLY = timedelta(days=7)
ANSWERS_LOOKED_AT = 2000
# A check waits this many leases for someone else, so that a colleague who has gone cannot hold it up.
PATIENCE = 3


def colleagues(project: Project) -> set[int]:
    """The people who have been labelling here lately."""
    latest = project.answers.order_by("-pk")[:ANSWERS_LOOKED_AT].values("pk")
    recent = Answer.objects.filter(pk__in=latest, created_at__gte=timezone.now() - RECENTLY)
    return set(
        recent.filter(withdrawn_at=None, batch="", user__isnull=False)
        .values_list("user", flat=True)
        .distinct()
    )


def ask_blind(
    project: Project,
    purpose: Purpose,
    against: Mapping[int, list[int] | None],
    answers: Iterable[Answer] | None = None,
    needs_second: bool = True,
) -> None:
    """Queue these sentences in order, each with the model's labels that it tests, if it has no others.

    One that is on someone's screen, or being voted on, is left until that is over.
    """
    if not against:
        return
    ids, now = list(against), timezone.now()
    unheld(project).filter(~PROMISED | Q(purpose=Purpose.ASSIGNED), sentence__in=ids).exclude(
        purpose__in=CHECKS
    ).delete()
    queued = set(Ticket.objects.filter(sentence__in=ids).values_list("sentence", flat=True))
    answered: dict[int, list[int]] = defaultdict(list)
    for answer in Answer.objects.filter(sentence__in=ids).order_by("pk") if answers is None else answers:
        if answer.user_id and not (answer.withdrawn_at or answer.batch):
            answered[answer.sentence_id].append(answer.user_id)
    team = colleagues(project) if answered else set()
    front = project.tickets.filter(position__gt=FRONT_OF_QUEUE, holder=None).aggregate(
        at=Min("position", default=0)
    )["at"]
    fresh = (
        set(project.answers.order_by("-pk").values_list("sentence", flat=True)[:LATER]) if answered else set()
    )
    tickets = []
    for pk in (pk for pk in ids if pk not in queued):
        people = answered[pk]
        ticket = Ticket(project=project, sentence_id=pk, purpose=purpose, position=FRONT_OF_QUEUE)
        ticket.against, ticket.needs_second = against[pk], needs_second
        if people and team - {people[-1]}:
            ticket.needs_newcomer, ticket.not_for_id = bool(team - set(people)), people[-1]
            ticket.opens_at = now + PATIENCE * settings.LEASE_TIME
        elif people and pk in fresh:
            ticket.position = front + LATER
        tickets.append(ticket)
    Ticket.objects.bulk_create(tickets)
    if purpose == Purpose.AUDIT:
        Ticket.objects.filter(sentence__in=ids, is_spent=True).update(is_spent=False)


def repeats_waiting(project: Project) -> QuerySet[Ticket]:
    repeats = project.tickets.filter(purpose__in=[Purpose.REPEAT, Purpose.SECOND], is_spent=False)
    return repeats.filter(sentence__skips=None)


def batch_checks_waiting(project: Project) -> QuerySet[Ticket]:
    """Without those that wait for a colleague, or that someone has passed over."""
    checks = project.tickets.filter(purpose=Purpose.BATCH, is_spent=False, sentence__skips=None)
    return checks.exclude(opens_at__gt=timezone.now())


def forget_skips(sentence_ids: Iterable[int]) -> None:
    """A new draw must reach someone, even if they passed over it while the model was learning."""
    Skip.objects.filter(sentence__in=list(sentence_ids)).delete()


def call_off(project: Project, purposes: Iterable[Purpose]) -> None:
    """Those on someone's screen stay, so that a late answer still counts as blind."""
    checks = project.tickets.filter(purpose__in=list(purposes)).exclude(sentence__needs_person=True)
    checks.filter(holder=None).delete()
    checks.update(is_spent=True)
