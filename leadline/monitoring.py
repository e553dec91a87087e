"""What an operator's tools ask: whether this process can serve, and how the jobs are doing."""

from collections.abc import Iterator
from shutil import disk_usage

from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.db import Error as DatabaseFailure
from django.db.models import Count, Min
from django.db.models.functions import Coalesce
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils import timezone
from django.utils.crypto import constant_time_compare
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from jobs.models import Job, Lane
from jobs.queue import has_worker, live_workers


@login_not_required
@never_cache
@require_safe
def health(request: HttpRequest) -> HttpResponse:
    """200 while this process can serve. People can label with no worker, so that is only reported."""
    try:
        return JsonResponse({"database": True, "workers": all(map(has_worker, Lane.values))})
    except DatabaseFailure:
        return JsonResponse({"database": False, "workers": False}, status=503)


@login_not_required
@never_cache
@require_safe
def metrics(request: HttpRequest) -> HttpResponse:
    """In Prometheus's text format, for whoever has the operator's token."""
    given = request.headers.get("Authorization", "")
    if not settings.METRICS_TOKEN or not constant_time_compare(given, f"Bearer {settings.METRICS_TOKEN}"):
        return HttpResponse("This needs LEADLINE_METRICS_TOKEN.\n", "text/plain", status=403)
    return HttpResponse("".join(_metrics()), "text/plain; version=0.0.4")


def _metrics() -> Iterator[str]:
    jobs = Job.objects.values_list("lane", "state").annotate(Count("pk"))
    counts = {(lane, state): count for lane, state, count in jobs}
    now = timezone.now()
    due = Job.objects.filter(state=Job.State.QUEUED).exclude(not_before__gt=now)
    oldest = dict(due.values_list("lane").annotate(since=Min(Coalesce("not_before", "created_at"))))
    yield from _gauge(
        "workers",
        "Workers that were heard from lately.",
        {f'{{lane="{lane}"}}': live_workers(lane).count() for lane in Lane.values},
    )
    yield from _gauge(
        "jobs",
        "Rows of the job table.",
        {
            f'{{lane="{lane}",state="{state}"}}': counts.get((lane, state), 0)
            for lane in Lane.values
            for state in Job.State.values
        },
    )
    yield from _gauge(
        "longest_wait_seconds",
        "The age of the oldest queued job.",
        {f'{{lane="{lane}"}}': (now - oldest.get(lane, now)).total_seconds() for lane in Lane.values},
    )
    free = disk_usage(settings.LEADLINE_HOME).free
    yield from _gauge("free_disk_bytes", "Room in this machine's data folder.", {"": free})


def _gauge(name: str, meaning: str, values: dict[str, float]) -> Iterator[str]:
    yield f"# HELP leadline_{name} {meaning}\n# TYPE leadline_{name} gauge\n"
    yield from (f"leadline_{name}{labels} {value}\n" for labels, value in values.items())
