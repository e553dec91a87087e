"""Who may see a hunt. Pages and the API both fetch through here."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.http import HttpRequest
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404

from corpus.access import View, project_view
from corpus.models import Member, Role


def hunt_view(role: Role) -> Callable[[View], View]:
    """As `project_view`, and replace the hunt's number with that hunt of this project."""

    def decorate(view: View) -> View:
        @project_view(role)
        @wraps(view)
        def guarded(request: HttpRequest, member: Member, hunt_id: int, **more: Any) -> HttpResponseBase:
            return view(request, member, get_object_or_404(member.project.hunts, pk=hunt_id), **more)

        return guarded

    return decorate
