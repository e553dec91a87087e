"""What an owner should know about a subject's jobs."""

from datetime import timedelta
from typing import Any

from django.db.models import Max
from django.utils import timezone

from jobs.models import Job
from jobs.queue import has_worker

NEWS_AGE = timedelta(days=1)


def describe(job: Job) -> dict[str, Any]:
    left = job.time_left
    return {
        "id": job.pk,
        "title": job.title,
        "state": job.state,
        "active": job.is_active,
        "stage": job.stage,
        "done": job.done,
        "total": job.total,
        "seconds_left": left and round(left.total_seconds()),
        "error": job.error,
        "no_worker": job.state == Job.State.QUEUED and not has_worker(job.lane),
    }


def noteworthy(subject: str) -> list[dict[str, Any]]:
    """Jobs under way, and recent ones that ended badly with nothing tried since."""
    jobs = Job.objects.filter(subject=subject)
    latest = jobs.values("key").annotate(last=Max("pk")).values("last")
    stopped = jobs.filter(
        pk__in=latest,
        state__in=[Job.State.FAILED, Job.State.CANCELLED],
        touched_at__gte=timezone.now() - NEWS_AGE,
    )
    return [describe(job) for job in (jobs.filter(state__in=Job.ACTIVE) | stopped).order_by("pk")]
