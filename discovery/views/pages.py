"""What the pages of one hunt share."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404

from corpus.access import View, project_view
from corpus.models import Member, Role
from corpus.pages import project_page
from discovery.findings import with_status
from discovery.models import Hunt, Status
from jobs.models import Job
from jobs.overview import noteworthy


def hunt_view(role: Role) -> Callable[[View], View]:
    """As `project_view`, and replace the hunt's number with that hunt of this project."""

    def decorate(view: View) -> View:
        @project_view(role)
        @wraps(view)
        def guarded(request: HttpRequest, member: Member, hunt_id: int, **more: Any) -> HttpResponseBase:
            return view(request, member, get_object_or_404(member.project.hunts, pk=hunt_id), **more)

        return guarded

    return decorate


def hunt_page(
    request: HttpRequest, member: Member, hunt: Hunt, template: str, **context: Any
) -> HttpResponse:
    own = set(Job.objects.filter(key__startswith=f"hunt:{hunt.pk}:").values_list("pk", flat=True))
    jobs = [job for job in noteworthy(hunt.project.subject) if job["id"] in own] if own else []
    shared = {
        "hunt": hunt,
        "jobs": jobs,
        "is_busy": any(job["active"] for job in jobs),
        "to_review": with_status(hunt, Status.PENDING).count(),
    }
    return project_page(request, member, "Hunts", f"discovery/{template}", **shared | context)
