"""A paid worker's visit. They have no account, and see nothing of the project but their own steps."""

from typing import Any

from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache

from crowd import door, ledger, visits
from crowd.models import Stage, Worker
from crowd.questionnaires import BackgroundForm, WorkloadForm
from discovery import hunters, steps, voting
from discovery.models import Hunt, Hunter, Step
from discovery.views import desk
from jobs.errors import Conflict, Refusal

TOO_FREQUENT = "Too many requests have come from your network. Please wait a little and try again."
OTHER_ID = "This browser has already taken part under another id."


@login_not_required
@never_cache
def visit(request: HttpRequest, token: str) -> HttpResponse:
    if door.is_too_frequent(request, "requests", settings.WORKER_REQUESTS_A_MINUTE, 60):
        return _turn_away(request, TOO_FREQUENT, 429)
    hunt = Hunt.objects.select_related("study", "project").filter(study__token=token).first()
    if hunt is None:
        return _turn_away(request, "This link does not lead to a task. Please check it.", 404)
    try:
        worker = door.remembered(request, hunt.study)
        if worker is None:
            return _consent(request, hunt)
        if door.arrival(request).outside_id not in ("", worker.outside_id):
            raise Conflict(OTHER_ID)
        visits.note_presence(worker)
        return _go_on(request, worker.hunter)
    except Refusal as refusal:
        return _turn_away(request, str(refusal), 409)


def _consent(request: HttpRequest, hunt: Hunt) -> HttpResponse:
    if hunt.state != Hunt.State.RUNNING or not hunt.study.is_open:
        raise Refusal("This task is closed.")
    if request.method != "POST":
        return render(request, "discovery/consent.html", {"hunt": hunt})
    if "consent" not in request.POST:
        raise Refusal("Your browser has lost its place. Please allow cookies, and open your link again.")
    if door.is_too_frequent(request, f"arrivals:{hunt.pk}", settings.WORKER_ARRIVALS_AN_HOUR, 3600):
        return _turn_away(request, TOO_FREQUENT, 429)
    door.remember(request, hunters.admit(hunt, door.arrival(request)).worker)
    return redirect(request.path)


def _go_on(request: HttpRequest, hunter: Hunter) -> HttpResponse:
    worker, is_post = hunter.worker, request.method == "POST"
    if is_post and ("step" in request.POST or "vote" in request.POST):
        return desk.take_post(request, hunter)
    if is_post and request.POST.get("stage") != worker.stage:
        return redirect(request.path)  # a form that was sent twice
    while worker.stage in (Stage.PRACTICE, Stage.WORK):
        stage = worker.stage
        if step := steps.next_step(hunter):
            is_practice, number = step.kind == Step.Kind.PRACTICE, steps.steps_done(hunter) + 1
            return _page(
                request,
                hunter,
                "discovery/work.html",
                practice=is_practice,
                number=number,
                **desk.step_context(step),
            )
        if stage == Stage.WORK and (vote := voting.next_vote(hunter)):
            number = hunter.votes.count()
            return _page(request, hunter, "discovery/work.html", number=number, **desk.vote_context(vote))
        visits.advance(worker, stage)
    if worker.stage == Stage.DONE:
        return _page(request, hunter, "crowd/done.html")
    form = (BackgroundForm if worker.stage == Stage.BACKGROUND else WorkloadForm)(
        request.POST if is_post else None
    )
    if not form.is_valid():
        return _page(request, hunter, "crowd/questions.html", form=form)
    if worker.stage == Stage.BACKGROUND:
        visits.advance(worker, Stage.BACKGROUND, form.cleaned_data)
    else:
        voting.finish_visit(hunter, form.cleaned_data)
    return redirect(request.path)


def _page(request: HttpRequest, hunter: Hunter, template: str, **context: Any) -> HttpResponse:
    worker: Worker = hunter.worker
    return render(
        request, template, {"hunt": hunter.hunt, "worker": worker, "pay": ledger.for_work(worker), **context}
    )


def _turn_away(request: HttpRequest, reason: str, status: int) -> HttpResponse:
    if getattr(request, "htmx", False):
        return HttpResponse(reason, content_type="text/plain; charset=utf-8", status=status)
    return render(request, "crowd/closed.html", {"reason": reason}, status=status)
