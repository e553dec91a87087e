"""What becomes of a claim: votes are counted, an owner decides, and the ledger follows."""

from collections import Counter
from contextlib import suppress

from django.db import transaction
from django.db.models import Q

from corpus.tasks import fold
from corpus.webhooks.announcing import announce
from corpus.webhooks.events import FindingConfirmed
from crowd import ledger, visits
from crowd.models import Channel, Stop
from discovery import hunters, known, pay
from discovery.core.routing import is_caught
from discovery.models import SOMETHING_ELSE, Action, Candidate, ClaimStatus, Hunt, Hunter, Step
from inference.sources.base import Case
from inference.sources.imported import PredictionsFile
from jobs.errors import Conflict, Refusal

DECIDABLE = [ClaimStatus.PENDING, ClaimStatus.CONFIRMED, ClaimStatus.DISMISSED]


def true_label(hunt: Hunt, given: str) -> str:
    others = hunt.other_labels
    if given not in others and len(others) > 1:
        raise Refusal("Choose the label that it really has.")
    return given if given in others else others[0]


@transaction.atomic
def decide(
    step: Step, status: str, label: str = "", already_wrong: bool = False, seen: str | None = None
) -> None:
    """An owner's word, which overrules votes and releases an edit's pay. `pending` takes it back.

    `seen` is the `owners_word` that was on their screen.
    """
    hunters.lock(step.hunt)
    stored = Step.objects.get(pk=step.pk).owners_word
    if status not in DECIDABLE or not Step.objects.filter(pk=step.pk, status__in=DECIDABLE).exists():
        raise Refusal("Only a claim that has fooled the model can be confirmed or dismissed.")
    step.by_owner, step.label = status != ClaimStatus.PENDING, true_label(step.aimed, label or step.label)
    step.already_wrong = already_wrong and status == ClaimStatus.CONFIRMED
    step.status = status
    if seen is not None and stored not in ("", seen, step.owners_word):
        raise Conflict(
            f"Someone else has meanwhile marked this as {stored}, so yours "
            f"({step.owners_word or 'undo'}) was not saved."
        )
    _set_status(step, status)
    candidate = step.candidate
    if candidate and step.action == Action.IDENTIFY and not step.hunt.is_simulated:
        # What an owner has checked can test workers from now on.
        kinds = {
            ClaimStatus.CONFIRMED.value: Candidate.Known.ERROR,
            ClaimStatus.DISMISSED.value: Candidate.Known.RIGHT,
        }
        _set_known(candidate, kinds.get(status, ""))
    if not step.by_owner:
        tally(step)


def tally(step: Step) -> None:
    """Count the votes, unless an owner has decided."""
    if step.by_owner or step.status not in DECIDABLE:
        return
    was_confirmed, status = step.status == ClaimStatus.CONFIRMED, _by_votes(step)
    # A reopened claim whose pay the budget no longer covers stays as it was, for the owner to decide.
    with suppress(ledger.OverBudget), transaction.atomic():
        _set_status(step, status)
        candidate = step.candidate
        if candidate is None or step.action != Action.IDENTIFY:
            return
        if status == ClaimStatus.CONFIRMED and candidate.known in ("", Candidate.Known.PRESUMED_RIGHT):
            _set_known(candidate, Candidate.Known.ERROR)
        elif was_confirmed and status != ClaimStatus.CONFIRMED and candidate.known == Candidate.Known.ERROR:
            # The votes that said so have lapsed, so it can test nobody.
            candidate.known = ""
            candidate.save(update_fields=["known"])
            pay.settle_where_possible(_tested_on(candidate))


def _by_votes(step: Step) -> str:
    """The first side to have enough wins, and if it agrees, sets the label. "Cannot tell" is against."""
    hunt, votes = step.aimed, step.votes.filter(is_cast=True, hunter__is_caught=False)
    cast = list(votes.values_list("label", "hunter__worker__source"))
    agreeing = [label for label, _ in cast if hunt.is_other(label)]
    against = [source for label, source in cast if not hunt.is_other(label)]
    if len(agreeing) >= hunt.votes_needed and len(agreeing) > len(against):
        step.label = Counter([*agreeing, step.label]).most_common(1)[0][0]
        return ClaimStatus.CONFIRMED
    # Strangers who cannot be tested must not be able to throw a true claim away.
    trusted = len(against) if known.tests_both_ways(hunt) else against.count(Channel.TEAM)
    return ClaimStatus.DISMISSED if trusted >= hunt.votes_needed else ClaimStatus.PENDING


def review_hunter(hunter: Hunter) -> None:
    """Catch, or clear, a worker. Those who were caught on errors that only their votes made get cleared."""
    if _review(hunter) and hunter.is_caught:
        for other in hunter.hunt.hunters.filter(is_caught=True, worker__decision=""):
            _review(other)


def _review(hunter: Hunter) -> bool:
    """Whether it changed. A caught worker's steps leave the strategy's history, and their votes lapse."""
    results, worker = known.results(hunter), hunter.worker
    visits.set_stop(worker, Stop.FAILED if is_caught(results.seen - results.passed, results.seen) else "")
    caught = worker.is_stopped
    if not Hunter.objects.filter(pk=hunter.pk).exclude(is_caught=caught).update(is_caught=caught):
        return False
    hunter.is_caught = caught
    if caught:
        hunter.steps.filter(action="").delete()
        hunter.votes.filter(is_cast=False).delete()
        hunter.steps.exclude(status=ClaimStatus.CONFIRMED, action=Action.IDENTIFY).update(taken=None)
    pay.settle_where_possible([hunter])
    for step in Step.objects.filter(votes__hunter=hunter):
        tally(step)
    return True


@transaction.atomic
def set_refused(hunter: Hunter, is_refused: bool) -> None:
    """Refusing treats them as caught, and takes back unexported pay. Accepting clears either."""
    hunters.lock(hunter.hunt, hunter)
    visits.decide(hunter.worker, is_refused)
    review_hunter(hunter)
    pay.settle(hunter)


@transaction.atomic
def score_edits(hunt: Hunt, predictions: PredictionsFile) -> Counter[str]:
    """Take an outside model's verdicts on the edits that wait for one. Returns how many got each status.

    An edit that did not fool the model can be scored again, so that a wrong file can be put right.
    """
    hunters.lock(hunt)
    counts: Counter[str] = Counter()
    for step in hunt.steps.filter(status__in=[ClaimStatus.UNSCORED, ClaimStatus.MISSED]):
        if verdict := predictions.ask([Case.from_json(step.edit or {})])[0]:
            verdict, is_sure = verdict.about(step.aimed.critical), step.aimed.is_sure(verdict)
            _require_known(step.aimed, verdict.label, predictions.name)
            step.confidence = verdict.confidence if is_sure else None
            _set_status(step, ClaimStatus.PENDING if is_sure else ClaimStatus.MISSED)
        if verdict or step.status == ClaimStatus.UNSCORED:
            counts[step.status] += 1
    return counts


def _require_known(hunt: Hunt, label: str, file_name: str) -> None:
    # A hunt that has seen only one of the model's labels cannot tell another from a mistake.
    if SOMETHING_ELSE not in hunt.labels and fold(label) not in map(fold, hunt.labels):
        raise Refusal(
            f"{file_name} has the prediction {label[:80]!r}, and this hunt's labels are "
            f"{', '.join(hunt.labels[:20])}. Nothing was scored. Use those names, and upload it again."
        )


def _set_status(step: Step, status: str) -> None:
    is_found = status == ClaimStatus.CONFIRMED and not step.hunt.is_simulated
    if is_found and Step.objects.filter(pk=step.pk).exclude(status=status).exists():
        announce(step.hunt.project, FindingConfirmed(step.hunt_id, step.pk, step.label))
    step.status = status
    step.save(update_fields=["status", "label", "by_owner", "already_wrong", "confidence"])
    pay.settle(step.hunter)
    pay.settle_where_possible(Hunter.objects.filter(votes__step=step).select_related("worker"))


def _tested_on(candidate: Candidate) -> list[Hunter]:
    tested = Q(steps__candidate=candidate, steps__kind=Step.Kind.KNOWN) | Q(votes__candidate=candidate)
    return list(Hunter.objects.filter(tested).distinct())


def _set_known(candidate: Candidate, kind: str) -> None:
    affected = _tested_on(candidate)
    candidate.known = kind or (Candidate.Known.PRESUMED_RIGHT if affected else "")
    candidate.save(update_fields=["known"])
    pay.settle_where_possible(affected)
    for hunter in affected:
        _review(hunter)
