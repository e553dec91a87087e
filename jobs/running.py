"""A job's life in a worker: claim, heartbeat, ending, and recovery when the worker dies."""

import logging
import threading
import time
from collections.abc import Callable
from typing import Any

from django.conf import settings
from django.db import DatabaseError, connection
from django.db.models import F, QuerySet
from django.utils import timezone
from django.utils.module_loading import import_string

from jobs.errors import Cancelled, Refusal
from jobs.models import Job
from jobs.queue import wake_worker

logger = logging.getLogger(__name__)
MAX_ATTEMPTS = 3
KILLED = "The worker stopped in the middle of this job. It was killed, or ran out of memory."


def run(job_id: int) -> None:
    """Run the job, unless another worker has it or it was cancelled."""
    row = Job.objects.filter(pk=job_id)
    claimed = row.filter(state=Job.State.QUEUED).update(
        state=Job.State.RUNNING, attempts=F("attempts") + 1, touched_at=timezone.now()
    )
    job = row.first()
    if not claimed or job is None:
        return
    # Once recovery has given the job to someone else, this claim matches no row.
    claim = row.filter(state=Job.State.RUNNING, attempts=job.attempts)
    finished = repeat_in_background(lambda: claim.update(touched_at=timezone.now()))
    ending: dict[str, Any]
    try:
        result = import_string(job.function)(progress=RowProgress(claim), **job.arguments)
        ending = {"state": Job.State.DONE, "result": result, "error": ""}
    except Cancelled:
        ending = {"state": Job.State.CANCELLED}
    except Refusal as refusal:
        ending = {"state": Job.State.FAILED, "error": str(refusal)}
    except Exception as error:
        logger.exception("Job %s failed", job_id)
        ending = {"state": Job.State.FAILED, "error": f"{type(error).__name__}: {error}"}
    finally:
        finished.set()
    claim.update(touched_at=timezone.now(), **ending)


class RowProgress:
    """Writes progress to the job's row twice a second at most, and notices cancellation."""

    def __init__(self, claim: QuerySet[Job]) -> None:
        self.wanted = claim.filter(cancel_requested=False)
        self.stage = ""
        self.written = 0.0

    def __call__(self, stage: str, done: int, total: int) -> None:
        if stage == self.stage and time.monotonic() - self.written < 0.5:
            return
        started = {} if stage == self.stage else {"stage_started_at": timezone.now()}
        self.stage, self.written = stage, time.monotonic()
        if not self.wanted.update(stage=stage, done=done, total=total, **started):
            raise Cancelled


def recover() -> None:
    """Queue again the jobs whose worker died, and resend those that the broker may have lost."""
    now = timezone.now()
    quiet = Job.objects.filter(touched_at__lt=now - settings.JOB_SILENCE_LIMIT)
    abandoned = quiet.filter(state=Job.State.RUNNING)
    abandoned.filter(cancel_requested=True).update(state=Job.State.CANCELLED, touched_at=now)
    abandoned.filter(attempts__gte=MAX_ATTEMPTS).update(state=Job.State.FAILED, error=KILLED, touched_at=now)
    abandoned.update(state=Job.State.QUEUED, error=KILLED)
    for job in quiet.filter(state=Job.State.QUEUED):
        if quiet.filter(pk=job.pk).update(touched_at=now):
            wake_worker(job)


def repeat_in_background(action: Callable[[], object]) -> threading.Event:
    """Call `action` three times in each silence limit, until the returned event is set."""
    stop = threading.Event()

    def loop() -> None:
        while not stop.wait(settings.JOB_SILENCE_LIMIT.total_seconds() / 3):
            try:
                action()
            except DatabaseError:
                logger.exception("A heartbeat was missed")
        connection.close()

    threading.Thread(target=loop, daemon=True).start()
    return stop
