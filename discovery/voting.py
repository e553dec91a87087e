"""Blind votes. A voter sees one item and the labels, and not who found it or whether it was edited."""

from django.db import transaction
from django.db.models import Count, F, Q

from crowd import ledger, visits
from crowd.models import Stage
from discovery import claims, hunters
from discovery.models import Action, Candidate, Hunt, Hunter, Status, Step, Vote
from discovery.steps import RIGHT_KINDS
from jobs.errors import Conflict, Refusal


@transaction.atomic
def next_vote(hunter: Hunter) -> Vote | None:
    hunt, worker = hunter.hunt, hunter.worker
    hunters.lock(hunt)
    if hunt.state != Hunt.State.RUNNING or hunter.is_caught:
        return None
    if vote := hunter.votes.filter(is_cast=False).first():
        return vote
    done = hunter.votes.count()
    if worker.is_paid and done >= hunt.votes_each:
        return None
    hunters.release_absent(hunt)
    claim = _claim_for(hunter)
    if claim and hunters.is_known_turn(hunter, "vote", done, hunt.votes_each):
        # One that is right and then one that is wrong, so that no single answer passes both.
        is_second = hunter.votes.filter(step=None).count() % 2
        if known := hunters.known_item(hunter, [Candidate.Known.ERROR.value] * is_second + RIGHT_KINDS):
            return hunter.votes.create(candidate=known)
    return hunter.votes.create(step=claim) if claim else None


def _claim_for(hunter: Hunter) -> Step | None:
    hunt, network = hunter.hunt, hunter.worker.network
    pending = hunt.steps.filter(status=Status.PENDING, hunter__is_caught=False).exclude(hunter=hunter)
    pending = pending.exclude(votes__hunter=hunter)
    # Whoever has seen the original, and what the model said of it, is not blind.
    pending = pending.exclude(candidate__in=hunter.steps.exclude(candidate=None).values("candidate"))
    if network:  # one person with several made-up ids must not confirm their own claims
        pending = pending.exclude(hunter__worker__network=network)
        pending = pending.exclude(votes__hunter__worker__network=network)
    counted = Q(votes__hunter__is_caught=False)
    cast, against = counted & Q(votes__is_cast=True), Q(votes__label__in=["", hunt.critical])
    pending = pending.annotate(
        out=Count("votes", filter=counted & Q(votes__is_cast=False)),
        noes=Count("votes", filter=cast & against),
        all_cast=Count("votes", filter=cast),
    )
    room = hunt.votes_needed - F("out")
    return pending.filter(noes__lt=room, all_cast__lt=room + F("noes")).order_by("-all_cast", "pk").first()


@transaction.atomic
def cast(vote: Vote, label: str | None) -> None:
    """A blank label means "cannot tell"."""
    hunter = vote.hunter
    if label not in ["", *hunter.hunt.labels]:
        raise Refusal("Choose one of the labels.")
    hunters.lock(hunter.hunt)
    row = Vote.objects.filter(pk=vote.pk)
    if not row.filter(is_cast=False).update(is_cast=True, label=label):
        if row.filter(label=label).exists():
            return
        raise Conflict("This one is no longer open. Reload the page to go on.")
    ledger.settle(hunter.worker, f"vote:{vote.pk}", earned=hunter.hunt.judge_pay)
    if vote.step_id:
        claims.tally(Step.objects.get(pk=vote.step_id))
    else:
        claims.review_hunter(hunter)


@transaction.atomic
def finish_visit(hunter: Hunter, answers: dict[str, object]) -> None:
    if visits.advance(hunter.worker, Stage.WORKLOAD, answers):
        for step in hunter.steps.filter(action=Action.IDENTIFY, status=""):
            claims.pay(step)
