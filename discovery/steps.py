"""Handing out a step, and taking its answer. Pages and simulations both come through here."""

import numpy as np
from django.conf import settings
from django.db import transaction
from django.utils import timezone

from crowd.models import Stage
from discovery import claims, editing, hunters, known, pay
from discovery.core.pool import CandidateOutcome, History
from discovery.core.routing import unsuited
from discovery.core.strategies import STRATEGIES
from discovery.hunts import pool_of
from discovery.models import Action, Candidate, ClaimStatus, Hunt, Hunter, Step, Variant
from discovery.rates.drawing import take_turn
from inference.sources.base import Case, Verdict
from jobs.errors import Conflict, Refusal

GONE = "This step is no longer open. Copy anything that you want to keep, and reload the page."


@transaction.atomic
def next_step(hunter: Hunter, drawn_share: float | None = None) -> Step | None:
    """The step that this person has open, or a new one. None when there are no more for them."""
    hunt, worker = hunter.hunt, hunter.worker
    hunters.lock(hunt, hunter)
    if still_open := hunter.steps.filter(action="").order_by("pk").first():
        return still_open
    if hunt.state != Hunt.State.RUNNING or hunter.is_caught:
        return None
    is_free = hunter.variant == Variant.FREE
    if worker.stage == Stage.PRACTICE:
        if hunter.steps.exists():
            return None
        example = None if is_free else known.unseen_item(hunter, [*known.RIGHT_KINDS, ""])
        return hunter.steps.create(hunt=hunt, kind=Step.Kind.PRACTICE, candidate=example)
    if worker.is_paid:
        done = steps_done(hunter)
        if done >= hunt.steps_each or hunter.votes.exists() or not hunters.has_steps_left(hunt):
            return None
        is_test = not is_free and known.is_turn(hunter, "step", done, hunt.steps_each)
        if is_test and (item := known.next_item(hunter)):
            return hunter.steps.create(hunt=hunt, kind=Step.Kind.KNOWN, candidate=item)
    if is_free:
        return hunter.steps.create(hunt=hunt) if hunters.has_steps_left(hunt) else None
    number = _choose(hunter, settings.HUNT_DRAWN_SHARE if drawn_share is None else drawn_share)
    if number is None:
        return None
    return hunter.steps.create(hunt=hunt, candidate=hunt.candidates.get(number=number), taken=number)


def steps_done(hunter: Hunter) -> int:
    return hunter.steps.exclude(kind=Step.Kind.PRACTICE).exclude(action="").count()


def history_of(hunt: Hunt) -> list[tuple[int, CandidateOutcome]]:
    """Only confirmed claims count as errors. An edit says that its original was right."""
    rewards_edits = STRATEGIES[hunt.strategy].rewards_edits
    rows = hunt.steps.exclude(taken=None).order_by("pk").values_list("taken", "action", "status")
    outcomes = {
        "confirmed": CandidateOutcome.ERROR,
        "pending": CandidateOutcome.PENDING,
        "unscored": CandidateOutcome.PENDING,
    }
    history = []
    for number, action, status in rows:
        counts = action == "identify" or rewards_edits
        outcome = outcomes.get(status, CandidateOutcome.NOT_ERROR) if counts else CandidateOutcome.NOT_ERROR
        history.append((number or 0, outcome if action else CandidateOutcome.PENDING))
    return history


def _choose(hunter: Hunter, drawn_share: float) -> int | None:
    """The strategy chooses even when a draw takes its place, or a quick page would give the draw away."""
    hunt = hunter.hunt
    pool, history, strategy = pool_of(hunt), history_of(hunt), STRATEGIES[hunt.strategy]
    rng = np.random.default_rng([hunt.seed, len(history)])
    seen: list[int] = []
    chosen = None
    if not hunt.is_simulated:  # one worker, who counts their own steps, never edits and meets no known items
        if not hunters.has_steps_left(hunt):
            return None
        seen = [n for n in hunter.steps.values_list("candidate__number", flat=True) if n is not None]
        found_aside = hunt.steps.filter(action=Action.IDENTIFY, status=ClaimStatus.CONFIRMED, taken=None)
        seen += [number or 0 for number in found_aside.values_list("candidate__number", flat=True)]
        kept_back = unsuited(pool, hunt.rules, hunters.record_of(hunter), rng).tolist()
        chosen = strategy.choose(pool, History.of(history, seen + kept_back), rng)
    if chosen is None and (chosen := strategy.choose(pool, History.of(history, seen), rng)) is None:
        return None
    unavailable = {*seen, *(number for number, _ in history)}
    return take_turn(hunt, len(pool), chosen, unavailable, 1.0 if hunt.strategy == "random" else drawn_share)


def answer(step: Step, action: str, edit: Case | None = None, label: str = "") -> None:
    """Sending the same answer again changes nothing. A refused edit stays as the step's draft."""
    hunt = step.hunt
    if action not in Action.values or (action == Action.IDENTIFY and step.candidate is None):
        raise Refusal("Choose one of the buttons.")
    if action == Action.MODIFY and edit is None:
        raise Refusal("Write your version first.")
    edit = edit if action == Action.MODIFY else None
    if step.action:
        return _require_same(step, action, edit)
    verdict = editing.require_fooled(step, edit) if edit else None
    label = "" if action == Action.REJECT else claims.true_label(step.aimed, label)
    with transaction.atomic():
        hunters.lock(hunt, step.hunter)
        if edit:  # again, because a near-copy may have arrived while the model was thinking
            editing.require_valid(step, edit)
        changes = _answered(step, action, edit, verdict) | {"label": label}
        if not Step.objects.filter(pk=step.pk, action="").update(**changes):
            return _require_same(Step.objects.filter(pk=step.pk).first(), action, edit)
        for name, value in changes.items():
            setattr(step, name, value)
        hunters.set_last_answer(step.hunter, step.reference)
        pay.settle(step.hunter)
        if step.kind == Step.Kind.KNOWN:
            claims.review_hunter(step.hunter)
    return None


def _answered(step: Step, action: str, edit: Case | None, verdict: Verdict | None) -> dict[str, object]:
    status, confidence = "", None
    if edit:
        status = ClaimStatus.PENDING if verdict else ClaimStatus.UNSCORED
        confidence = verdict.confidence if verdict else None
    elif action == Action.IDENTIFY and step.candidate:
        confidence = step.candidate.confidence
        # A known item needs no votes, but one that is only presumed right may be a real error.
        is_open = step.candidate.known == Candidate.Known.PRESUMED_RIGHT
        status = ClaimStatus.PENDING if step.kind == Step.Kind.REAL or is_open else ""
        claimed = step.candidate.steps.filter(action=action, hunter__is_caught=False).exclude(status="")
        if step.kind == Step.Kind.KNOWN and claimed.exists():
            status = ""
    return {
        "action": action,
        "edit": edit.to_json() if edit else None,
        "last_try": None,
        "status": "" if step.kind == Step.Kind.PRACTICE else status,
        "confidence": confidence,
        "touched_at": timezone.now(),
    }


def _require_same(step: Step | None, action: str, edit: Case | None) -> None:
    if step is None or step.action != action or step.edit != (edit.to_json() if edit else None):
        raise Conflict(GONE)
