"""Blind votes. A voter sees one item and the labels, and not who found it or whether it was edited."""

from django.db import transaction

from crowd import visits
from crowd.models import Stage
from discovery import claims, hunters, known, pay
from discovery.models import Hunt, Hunter, Step, Vote
from jobs.errors import Conflict, Refusal


@transaction.atomic
def next_vote(hunter: Hunter) -> Vote | None:
    hunt, worker = hunter.hunt, hunter.worker
    hunters.lock(hunt, hunter)
    if hunt.state != Hunt.State.RUNNING or hunter.is_caught:
        return None
    if vote := hunter.votes.filter(is_cast=False).order_by("pk").first():
        return vote
    done = hunter.votes.count()
    if worker.is_paid and done >= hunt.votes_each:
        return None
    hunters.release_absent(hunt)
    claim = _claim_for(hunter)
    is_test = claim and known.is_turn(hunter, "vote", done, hunt.votes_each)
    if is_test and (item := known.next_item(hunter)):
        return hunter.votes.create(candidate=item)
    return hunter.votes.create(step=claim) if claim else None


def _claim_for(hunter: Hunter) -> Step | None:
    wanting = hunters.wanting_votes(hunter.hunt, hunter.worker.network)
    # Whoever has seen the original, and what the model said of it, is not blind.
    seen = hunter.steps.exclude(candidate=None).values("candidate")
    return wanting.exclude(hunter=hunter).exclude(votes__hunter=hunter).exclude(candidate__in=seen).first()


@transaction.atomic
def cast(vote: Vote, label: str | None) -> None:
    """A blank label means "cannot tell"."""
    hunter = vote.hunter
    if label not in ["", *vote.aimed.labels]:
        raise Refusal("Choose one of the labels.")
    hunters.lock(hunter.hunt, hunter)
    row = Vote.objects.filter(pk=vote.pk)
    if not row.filter(is_cast=False).update(is_cast=True, label=label):
        if row.filter(label=label).exists():
            return
        raise Conflict("This one is no longer open. Reload the page to go on.")
    hunters.set_last_answer(hunter, vote.reference)
    pay.settle(hunter)
    if vote.step_id:
        claims.tally(Step.objects.get(pk=vote.step_id))
    if vote.candidate_id or not label:
        claims.review_hunter(hunter)


@transaction.atomic
def finish_visit(hunter: Hunter, answers: dict[str, object]) -> None:
    if visits.advance(hunter.worker, Stage.WORKLOAD, answers):
        pay.settle_where_possible([hunter])
