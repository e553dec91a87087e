"""The Celery side: one task, and each worker's pulse."""

from typing import Any

from celery import Task, shared_task
from celery.signals import worker_ready
from django.utils import timezone

from jobs import recovery, running
from jobs.models import Lane, Pulse

LIVE_POLL_SECONDS = 0.05


@shared_task(name="jobs.run", bind=True)
def run_job(task: Task, job_id: int) -> None:
    running.run(job_id, task.request.hostname or "")


@worker_ready.connect
def start_pulse(sender: Any, **_: Any) -> None:
    lanes = [queue.name for queue in sender.task_consumer.queues]
    if Lane.LIVE in lanes:
        # As a transport option, kombu's SQL transport would pass this on to SQLAlchemy, which rejects it.
        sender.connection.transport.polling_interval = LIVE_POLL_SECONDS

    def pulse() -> None:
        for lane in lanes:
            Pulse.objects.update_or_create(
                worker=sender.hostname, lane=lane, defaults={"seen_at": timezone.now()}
            )
        recovery.recover()

    pulse()
    running.repeat_in_background(pulse)
