"""Waiting in a request for a worker's result."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from jobs.errors import Refusal, Unavailable
from jobs.models import Job, Lane
from jobs.queue import enqueue, function_named, has_worker, inline_progress

# Whoever waits for the model keeps a web thread, and the rest of the site needs some too.
MOST_WAITING = 5
_waiting = threading.BoundedSemaphore(MOST_WAITING)


def ask(name: str, arguments: dict[str, Any], seconds: float = 100) -> Any:
    """Run a job in the live lane's worker, and wait for its result."""
    if progress := inline_progress():
        return function_named(name)(progress=progress, **arguments)
    if not has_worker(Lane.LIVE):
        raise Unavailable("No background worker is running, so the model cannot answer.")
    with waiting_for_a_model():
        return _wait_for(name, arguments, seconds)


@contextmanager
def waiting_for_a_model() -> Iterator[None]:
    if not _waiting.acquire(blocking=False):
        raise Unavailable("The model is busy. Try again in a moment.")
    try:
        yield
    finally:
        _waiting.release()


def _wait_for(name: str, arguments: dict[str, Any], seconds: float) -> Any:
    job = enqueue(name, arguments, title="Asking the model", lane=Lane.LIVE)
    assert job is not None
    deadline = time.monotonic() + seconds
    try:
        while job.is_active:
            if time.monotonic() > deadline:
                raise Unavailable(f"The model did not answer within {seconds:g} seconds. Try again.")
            time.sleep(0.02)
            job.refresh_from_db(fields=["state", "result", "error"])
    finally:
        job.delete()
    if job.state != Job.State.DONE:
        raise Refusal(job.error)
    return job.result
