"""Downloads, and the certificate that goes with them."""

import json
from collections.abc import Iterator
from typing import Any

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import redirect

from corpus.access import project_view
from corpus.exporting import export
from corpus.formats import WRITERS
from corpus.models import Member, Project, Role
from corpus.pages import download, project_page, refusal_as_message
from inference.models import current_model
from inference.presenting import project_predictions
from inference.scores import scores_of
from jobs.errors import Refusal
from jobs.models import Lane
from jobs.overview import noteworthy
from jobs.queue import enqueue
from labeling.certifying import accepted_audit, changes_since, current_certificate, latest_certificate
from labeling.queue import is_auditing, undecided
from labeling.status import Status

PREDICTIONS, CERTIFICATE = "predictions", "certificate"


def export_response(project: Project, what: str) -> HttpResponseBase:
    """`what` is a file format, the predictions or the certificate."""
    if what == CERTIFICATE:
        return download(f"{project.name}.certificate.json", _lines([current_certificate(project).body]))
    if what == PREDICTIONS:
        scores = scores_of(current_model(project))
        if scores is None:
            raise Refusal("There is no model yet, so there are no predictions.")
        if is_auditing(project):
            raise Refusal("Predictions are held back while an audit runs, so that it stays blind.")
        return download(f"{project.name}.predictions.jsonl", _lines(project_predictions(project, scores)))
    return download(f"{project.name}.{what}", export(project, what))


def _lines(objects: Any) -> Iterator[str]:
    return (json.dumps(one, ensure_ascii=False) + "\n" for one in objects)


@project_view(Role.OWNER)
def export_page(request: HttpRequest, member: Member) -> HttpResponse:
    status = Status(member.project)
    return project_page(
        request, member, "Export", "labeling/export.html", status=status, facts=status.as_json()
    )


@project_view(Role.OWNER)
def download_export(request: HttpRequest, member: Member, what: str) -> HttpResponseBase:
    if what not in (*WRITERS, PREDICTIONS, CERTIFICATE):
        raise Http404
    with refusal_as_message(request):
        return export_response(member.project, what)
    return redirect("export", member.project.name)


@project_view(Role.OWNER)
def certificate(request: HttpRequest, member: Member) -> HttpResponse:
    project = member.project
    if request.method == "POST":
        enqueue(
            "labeling.certifying.issue",
            {"project_id": project.pk},
            title="Certifying the export again",
            lane=Lane.FILES,
            subject=project.subject,
            key=f"certify:{project.pk}",
        )
        return redirect("certificate", project.name)
    latest = latest_certificate(project)
    if latest is None:
        messages.info(request, "There is no certificate yet. It comes when an audit passes.")
        return redirect("export", project.name)
    body, jobs = latest.body, noteworthy(project.subject)
    results = [result | {"name": body["labels"].get(str(result["label"]))} for result in body["results"]]
    return project_page(
        request,
        member,
        "Export",
        "labeling/certificate.html",
        certificate=latest,
        body=body,
        changes=changes_since(latest),
        can_renew=accepted_audit(project) is not None and not undecided(project).exists(),
        pooled=[result for result in results if result["label"] is None],
        by_label=[result for result in results if result["label"] is not None],
        skipped=sum(draw["truth"] is None for draw in body["audit"]["draws"]),
        jobs=jobs,
        is_busy=any(job["active"] for job in jobs),
    )
