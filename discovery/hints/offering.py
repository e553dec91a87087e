"""The desk's side of hints. It reads what a worker has prepared, and never waits for any."""

from typing import NamedTuple

from django.utils import timezone

from discovery import editing
from discovery.hints.core.leaning import Leaning
from discovery.hints.models import Advice, Offer
from discovery.hints.terms import REST_AFTER_FAILING, gives_hints
from discovery.models import Step
from inference.sources.base import Case
from jobs.errors import Refusal
from jobs.models import Job, Lane
from jobs.queue import enqueue, has_worker, runs_inline


class Hints(NamedTuple):
    leaning: Leaning | None
    proposals: list[str] | None  # None until they have been prepared
    is_coming: bool


def has_hints(step: Step) -> bool:
    return step.candidate_id is not None and gives_hints(step.hunt)


def prepare_for(step: Step) -> bool:
    """Have a worker see to this step and the likely next ones. Returns whether one will."""
    if runs_inline() or not has_hints(step) or not has_worker(Lane.MODELS):
        return False
    jobs = Job.objects.filter(key=(key := f"hints:{step.hunt_id}"))
    if jobs.filter(state=Job.State.FAILED, touched_at__gt=timezone.now() - REST_AFTER_FAILING).exists():
        return False
    if not jobs.filter(state__in=Job.ACTIVE).exists():
        jobs.exclude(state__in=Job.ACTIVE).delete()
        # Not in the live lane, where it would hold up verdicts. With no subject, no page announces it.
        enqueue(
            "prepare_hints", {"hunt_id": step.hunt_id}, title="Preparing hints", lane=Lane.MODELS, key=key
        )
    return True


def ask_for_hints(step: Step) -> Hints:
    """The person has judged the original. Until then they learn nothing, not even whether there are any."""
    if step.action or not has_hints(step):
        raise Refusal("This step has no hints.")
    return _hints(step, Offer.objects.get_or_create(step=step)[0])


def hints_asked_for(step: Step) -> Hints | None:
    offer = Offer.objects.filter(step=step).first()
    return _hints(step, offer) if offer else None


def _hints(step: Step, offer: Offer) -> Hints:
    advice = Advice.objects.filter(candidate=step.candidate_id).first()
    if offer.proposals is None and advice and advice.proposals is not None:
        # Someone else may have sent a near-copy since they were prepared.
        usable = [text for text in advice.proposals if not editing.check(step, Case(text)).problems]
        Offer.objects.filter(pk=offer.pk, proposals__isnull=True, step__action="").update(proposals=usable)
        offer.refresh_from_db()
    step.offer = offer
    leaning = None
    if advice and advice.leaned_on is not None:
        stored = (advice.leaned_on, advice.ignored)
        leaning = Leaning(*([(start, end) for start, end in spans or []] for spans in stored))
    return Hints(leaning, offer.proposals, offer.proposals is None and prepare_for(step))
