"""Who is hunting: joining, each person's record, and the known items that test them."""

import random
from collections import Counter
from typing import NamedTuple

from django.conf import settings
from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from crowd import ledger, visits
from discovery.core.routing import Record
from discovery.models import Action, Candidate, Hunt, Hunter, Status, Step, Variant, Vote
from jobs.errors import Unavailable


class KnownResults(NamedTuple):
    passed: int
    seen: int


@transaction.atomic
def admit(hunt: Hunt, arrival: visits.Arrival) -> Hunter:
    """Variants are given at random among those with the fewest workers, so that groups stay even."""
    release_absent(hunt)
    if arrival.browser and (again := hunt.hunters.filter(worker__browser=arrival.browser).first()):
        return again  # the form was sent twice, and the browser may have dropped the first answer
    if hunt.state != Hunt.State.RUNNING:
        raise Unavailable("This task is closed.")
    has_votes = hunt.votes_each and hunt.steps.filter(status=Status.PENDING, hunter__is_caught=False).exists()
    if not has_votes and not has_steps_left(hunt):
        raise Unavailable(visits.FULL)
    worker = visits.admit(hunt.study, arrival, hunt.worker_cap)
    counts = Counter(hunt.hunters.filter(worker__cap__gt=0).values_list("variant", flat=True))
    variant = min(hunt.variants, key=lambda name: (counts[name], random.random()))
    return hunt.hunters.create(worker=worker, variant=variant)


@transaction.atomic
def team_hunter(hunt: Hunt, user: User) -> Hunter:
    worker = visits.team_worker(hunt.study, user)
    return hunt.hunters.get_or_create(worker=worker, defaults={"variant": hunt.variants[0]})[0]


def has_steps_left(hunt: Hunt) -> bool:
    taken = hunt.steps.exclude(taken=None).count()
    written = hunt.steps.filter(kind=Step.Kind.REAL, candidate=None, hunter__is_caught=False).count()
    return taken + written < hunt.max_steps and (
        Variant.FREE in hunt.variants or taken < hunt.candidates.count()
    )


@transaction.atomic
def release_absent(hunt: Hunt) -> None:
    """Give back the money, candidates and votes that were waiting for people who have gone."""
    visits.release_absent(hunt.study)
    now = timezone.now()
    hunt.steps.filter(action="", touched_at__lt=now - settings.WORKER_SILENCE_LIMIT).delete()
    Vote.objects.filter(hunter__hunt=hunt, is_cast=False, touched_at__lt=now - settings.LEASE_TIME).delete()


def record_of(hunter: Hunter) -> Record:
    """Across the project's hunts, for a team member or a worker with a panel's id."""
    worker, same_person = hunter.worker, Q(hunter=hunter)
    if worker.user_id:
        same_person = Q(hunter__worker__user=worker.user_id)
    elif worker.outside_id:
        same_person = Q(hunter__worker__outside_id=worker.outside_id, hunter__worker__source=worker.source)
    settled = Step.objects.filter(
        same_person,
        hunt__project=hunter.hunt.project_id,
        status__in=[Status.CONFIRMED, Status.DISMISSED, Status.MISSED],
    ).values_list("action", "status", "hunt", "candidate__rule")
    counts, beaten = Counter[tuple[str, bool]](), set()
    for action, status, hunt_id, rule in settled:
        counts[action, status == Status.CONFIRMED] += 1
        is_confirmed_edit = action == Action.MODIFY and status == Status.CONFIRMED
        if is_confirmed_edit and hunt_id == hunter.hunt_id and rule is not None:
            beaten.add(rule)
    return Record(
        spotted=counts[Action.IDENTIFY, True],
        false_alarms=counts[Action.IDENTIFY, False],
        edits=counts[Action.MODIFY, True],
        failed_edits=counts[Action.MODIFY, False],
        rules_beaten=frozenset(beaten),
    )


def known_item(hunter: Hunter, kinds: list[str]) -> Candidate | None:
    """One that this person has not seen, of the first of `kinds` that has any."""
    unseen = hunter.hunt.candidates.exclude(steps__hunter=hunter).exclude(votes__hunter=hunter)
    unseen = unseen.exclude(steps__votes__hunter=hunter)
    return next(filter(None, (unseen.filter(known=kind).order_by("?").first() for kind in kinds)), None)


def known_results(hunter: Hunter) -> KnownResults:
    """How they did on known items, by what is known today."""
    critical = hunter.hunt.critical
    steps = hunter.steps.filter(kind=Step.Kind.KNOWN).exclude(action="")
    votes = hunter.votes.filter(is_cast=True, candidate__isnull=False).exclude(label="")
    calls = [
        (action == Action.IDENTIFY, known)
        for action, known in steps.values_list("action", "candidate__known")
    ]
    calls += [(label != critical, known) for label, known in votes.values_list("label", "candidate__known")]
    return KnownResults(sum(error == (known == Candidate.Known.ERROR) for error, known in calls), len(calls))


def is_known_turn(hunter: Hunter, purpose: str, done: int, total: int) -> bool:
    """A fifth of a paid worker's turns, and at least two of four or more, at places they cannot foresee."""
    if not hunter.worker.is_paid or total < 4:
        return False
    # Early, so that they come before the work runs out and before a careless worker has done much.
    places = range(max(3, 2 * total // 3))
    secret = f"{settings.SECRET_KEY}:{hunter.worker.code}:{purpose}"
    return done in random.Random(secret).sample(places, max(2, total // 5))


def lock(hunt: Hunt) -> None:
    ledger.lock(hunt.study_id)
