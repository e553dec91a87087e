"""What a hunt owes a worker, worked out afresh from all that they did. Only confirmed work earns."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from enum import IntEnum

from django.db.models import QuerySet

from crowd import ledger
from crowd.models import Stage
from discovery import editing
from discovery.hints.core.authorship import Author
from discovery.models import Action, Candidate, ClaimStatus, Hunt, Hunter, Step, Vote


class PayStanding(IntEnum):
    LAPSED = 0
    HELD = 1
    EARNED = 2


def settle(hunter: Hunter) -> None:
    """Bring the ledger in line. Raises `OverBudget` if pay that had lapsed can no longer be covered."""
    if not hunter.worker.is_paid:
        return
    hunter = Hunter.objects.select_related("worker", "hunt__study").get(pk=hunter.pk)
    dues = {
        reference: (cents * (standing == PayStanding.HELD), cents * (standing == PayStanding.EARNED))
        for reference, cents, standing in _work_of(hunter)
    }
    ledger.settle_all(hunter.worker, dict.fromkeys(dues, (0, 0)) if hunter.worker.is_refused else dues)


def settle_where_possible(hunters: Iterable[Hunter]) -> None:
    """For those whom someone else's answer affects, which must not fail for want of their money."""
    for hunter in hunters:
        with suppress(ledger.OverBudget):
            settle(hunter)


def if_all_confirmed(hunter: Hunter) -> int:
    """What a worker is shown as they go. The ledger would give the known items away, and how votes went."""
    for_votes = hunter.hunt.judge_pay * hunter.votes.filter(is_cast=True).count()
    return for_votes + sum(_offered_price(hunter.hunt, step) for step in _answered(hunter))


def for_edit(hunt: Hunt, author: Author) -> int:
    """A proposal that is sent unchanged pays half."""
    return hunt.modify_pay // 2 if author == Author.MACHINE else hunt.modify_pay


def _answered(hunter: Hunter) -> QuerySet[Step]:
    answered = hunter.steps.exclude(action="").exclude(kind=Step.Kind.PRACTICE)
    return answered.select_related("candidate__sentence", "offer")


def _price(hunt: Hunt, step: Step) -> int:
    """Editing what the model already gets wrong is worth no more than spotting it."""
    is_needless = step.already_wrong or _is_known_error(step.candidate)
    return hunt.judge_pay if is_needless else _offered_price(hunt, step)


def _offered_price(hunt: Hunt, step: Step) -> int:
    if step.action != Action.MODIFY:
        return hunt.judge_pay
    if step.candidate_id or step.confidence is None:
        return for_edit(hunt, editing.author(step))
    # Beat the Machine: from half the pay at the threshold to all of it at certainty.
    beyond = (step.confidence - hunt.threshold) / (1 - hunt.threshold)
    return round(hunt.modify_pay * (1 + beyond) / 2)


def _work_of(hunter: Hunter) -> Iterator[tuple[str, int, PayStanding]]:
    hunt, is_over = hunter.hunt, hunter.worker.stage == Stage.DONE or hunter.worker.has_left
    if hunter.worker.stage == Stage.DONE:
        yield (
            ledger.BASE,
            hunt.study.base_pay,
            PayStanding.HELD if hunter.worker.awaits_decision else PayStanding.EARNED,
        )
    answered = _answered(hunter)
    claims = {step: _of_claim(step, is_over) for step in answered if step.action != Action.REJECT}
    # Nobody checks a rejection, so it is believed of a worker who has shown that they can find an error.
    of_rejections = max([*claims.values(), PayStanding.LAPSED if is_over else PayStanding.HELD])
    for step in answered:
        counts = not hunter.is_caught or step.status == ClaimStatus.CONFIRMED
        standing = claims.get(step, of_rejections) if counts else PayStanding.LAPSED
        yield step.reference, _price(hunt, step), standing
    for vote in hunter.votes.filter(is_cast=True).select_related(
        "step__hunt", "step__candidate", "candidate"
    ):
        standing = PayStanding.LAPSED if hunter.is_caught else _of_vote(vote, is_over)
        yield vote.reference, hunt.judge_pay, standing


def _of_claim(step: Step, is_over: bool) -> PayStanding:
    if step.status == ClaimStatus.CONFIRMED:
        # Voters may be the writer under other ids, and never see the original, so an edit awaits an owner.
        return PayStanding.EARNED if step.by_owner or step.action == Action.IDENTIFY else PayStanding.HELD
    if step.status:
        return (
            PayStanding.HELD
            if step.status in (ClaimStatus.PENDING, ClaimStatus.UNSCORED)
            else PayStanding.LAPSED
        )
    if _is_known_error(step.candidate):
        return PayStanding.EARNED
    # A false alarm on a known item looks like any other claim until the visit ends.
    return PayStanding.LAPSED if is_over else PayStanding.HELD


def _of_vote(vote: Vote, is_over: bool) -> PayStanding:
    if vote.step:
        is_settled, is_error = (
            vote.step.status != ClaimStatus.PENDING,
            vote.step.status == ClaimStatus.CONFIRMED,
        )
    else:
        is_settled, is_error = is_over, _is_known_error(vote.candidate)
    if not is_settled:
        return PayStanding.HELD
    return PayStanding.EARNED if vote.aimed.is_other(vote.label) == is_error else PayStanding.LAPSED


def _is_known_error(candidate: Candidate | None) -> bool:
    return candidate is not None and candidate.known == Candidate.Known.ERROR
