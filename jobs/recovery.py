"""What becomes of a job whose worker has gone, whose message the broker has lost, or that was postponed."""

from django.conf import settings
from django.db.models import F, Q, QuerySet
from django.utils import timezone

from jobs.models import Job, Pulse
from jobs.queue import wake_worker

MAX_ATTEMPTS = 3
KILLED = "The worker stopped in the middle of this job. It was killed, or ran out of memory."


def recover() -> None:
    """Every worker calls this with each pulse."""
    now = timezone.now()
    long_ago = now - settings.JOB_SILENCE_LIMIT
    Pulse.objects.filter(seen_at__lt=long_ago).delete()
    _abandon(Job.objects.filter(state=Job.State.RUNNING, touched_at__lt=long_ago))
    unsent = Q(touched_at__lt=long_ago) | Q(touched_at__lt=F("not_before"))
    waiting = Job.objects.filter(unsent, state=Job.State.QUEUED).exclude(not_before__gt=now)
    for job in waiting.order_by("pk"):
        if waiting.filter(pk=job.pk).update(touched_at=now):
            wake_worker(job)


def note_death(worker: str) -> None:
    """For a process that saw its worker die, and so need not wait for the silence."""
    Pulse.objects.filter(worker=worker).delete()
    _abandon(Job.objects.filter(state=Job.State.RUNNING, worker=worker))


def hand_back(worker: str) -> None:
    """The operator stopped this worker, which is not held against its job."""
    Pulse.objects.filter(worker=worker).delete()
    held = Job.objects.filter(state=Job.State.RUNNING, worker=worker)
    held.filter(cancel_requested=True).update(state=Job.State.CANCELLED, touched_at=timezone.now())
    _queue_again(held, attempts=F("attempts") - 1)


def _abandon(held: QuerySet[Job]) -> None:
    now = timezone.now()
    held.filter(cancel_requested=True).update(state=Job.State.CANCELLED, touched_at=now)
    held.filter(attempts__gte=MAX_ATTEMPTS).update(state=Job.State.FAILED, error=KILLED, touched_at=now)
    _queue_again(held, error=KILLED)


def _queue_again(held: QuerySet[Job], **changes: object) -> None:
    for job in held.order_by("pk"):
        if held.filter(pk=job.pk).update(state=Job.State.QUEUED, touched_at=timezone.now(), **changes):
            wake_worker(job)
    # Nobody is left to collect these.
    Job.objects.filter(parent__isnull=False).exclude(parent__state=Job.State.RUNNING).delete()
