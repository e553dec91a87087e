"""What the pages of a project share."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.http import content_disposition_header

from corpus.access import reference_to
from corpus.formats.writing import in_chunks
from corpus.models import Member, Role
from corpus.tasks import task_of
from jobs.errors import Refusal

# Title, URL name, and the lowest role that sees it.
TABS = [
    ("Home", "home", Role.ANNOTATOR),
    ("Annotate", "annotate", Role.ANNOTATOR),
    ("Browse", "browse", Role.ANNOTATOR),
    ("Review", "disputes", Role.REVIEWER),
    ("Model", "model", Role.OWNER),
    ("Hunts", "hunts", Role.ANNOTATOR),
    ("Batches", "batches", Role.OWNER),
    ("Export", "export", Role.OWNER),
    ("Settings", "labels", Role.OWNER),
]


def project_page(
    request: HttpRequest, member: Member, tab: str, template: str, **context: Any
) -> HttpResponse:
    project, task = member.project, task_of(member.project)
    tabs = [
        {"title": title, "url": reverse(route, args=[project.name]), "current": title == tab}
        for title, route, role in TABS
        if member.has_role(role) and (task.judges_labels_apart or route != "hunts")
    ]
    shared = {"project": project, "project_ref": reference_to(project), "task": task}
    return render(request, template, {**shared, "member": member, "tabs": tabs, **context})


@contextmanager
def refusal_as_message(request: HttpRequest) -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        messages.error(request, str(refusal))


def shareable_url(request: HttpRequest, path: str) -> str:
    return settings.PUBLIC_URL + path if settings.PUBLIC_URL else request.build_absolute_uri(path)


def is_local(link: str) -> bool:
    """Whether the link works only on this machine."""
    host = urlsplit(link).hostname or ""
    return host in ("localhost", "::1") or host.startswith("127.")


def download(file_name: str, chunks: Iterable[str]) -> StreamingHttpResponse:
    kind = "text/csv" if file_name.endswith(".csv") else "text/plain"
    headers = {"Content-Disposition": content_disposition_header(True, file_name)}
    return StreamingHttpResponse(in_chunks(chunks), content_type=f"{kind}; charset=utf-8", headers=headers)
