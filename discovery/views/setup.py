"""The list of hunts, and one hunt from its first candidates to its overview."""

from typing import Any

from django.contrib import messages
from django.db.models import Count, Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from corpus.access import project_view
from corpus.models import Member, Role
from corpus.pages import project_page, refusal_as_message
from discovery import hunts, markup, results
from discovery.access import hunt_view
from discovery.cases import case_of
from discovery.core.rules import NO_RULE
from discovery.forms import AimForm, TargetForm, TermsForm
from discovery.models import ClaimStatus, Hunt
from discovery.views.pages import hunt_page
from jobs.errors import Refusal

SHOWN_CANDIDATES = 8


@project_view(Role.ANNOTATOR)
def hunt_list(request: HttpRequest, member: Member) -> HttpResponse:
    return _list_page(request, member, TargetForm(member.project, member.user))


@project_view(Role.OWNER)
def new_hunt(request: HttpRequest, member: Member) -> HttpResponse:
    form = TargetForm(member.project, member.user, request.POST or None)
    if form.is_valid():
        with refusal_as_message(request):
            return redirect(hunts.create_hunt(member.project, **form.cleaned_data))
    return _list_page(request, member, form)


def _list_page(request: HttpRequest, member: Member, form: TargetForm) -> HttpResponse:
    project = member.project
    listed = project.hunts.annotate(found=Count("steps", filter=Q(steps__status=ClaimStatus.CONFIRMED)))
    shown = listed.all() if member.is_owner else listed.filter(state=Hunt.State.RUNNING)
    return project_page(
        request,
        member,
        "Hunts",
        "discovery/hunts.html",
        form=form,
        hunts=shown.order_by("-pk"),
        can_hunt=hunts.can_hunt(project),
    )


@hunt_view(Role.OWNER)
def overview(request: HttpRequest, member: Member, hunt: Hunt) -> HttpResponse:
    if hunt.state != Hunt.State.DRAFT and request.POST.keys() & {"critical", "budget"}:
        return _too_late(request, hunt)
    if hunt.state == Hunt.State.PREPARING:
        if request.method == "POST":
            hunts.request_preparation(hunt)
            return redirect(hunt)
        return hunt_page(request, member, hunt, "preparing.html")
    if hunt.state == Hunt.State.DRAFT:
        return _draft(request, member, hunt)
    compared = results.by_variant(hunt)
    return hunt_page(
        request,
        member,
        hunt,
        "overview.html",
        answer=results.answer(hunt),
        totals=results.totals(hunt),
        variants=compared,
        winner=results.clear_winner(compared),
        **_rules(hunt),
    )


def _draft_forms(request: HttpRequest, hunt: Hunt) -> tuple[AimForm, TermsForm]:
    return (
        AimForm(hunt, request.POST if "critical" in request.POST else None),
        TermsForm(hunt, request.POST if "budget" in request.POST else None),
    )


def _too_late(request: HttpRequest, hunt: Hunt) -> HttpResponse:
    """The draft's form, for a hunt that is no longer a draft. A double click has no differences."""
    lost = [
        "{} is “{}”, and you gave “{}”.".format(*form.difference(field))
        for form in _draft_forms(request, hunt)
        if form.is_bound
        for field in form.unlike_the_stored()
    ]
    if lost:
        change = "changed" if hunt.state == Hunt.State.PREPARING else "started"
        messages.error(
            request, " ".join([f"Nothing was saved, because someone else has {change} this hunt.", *lost])
        )
    return redirect(hunt)


def _draft(request: HttpRequest, member: Member, hunt: Hunt) -> HttpResponse:
    aim, terms = _draft_forms(request, hunt)
    if request.method == "POST" and not any([aim.errors, terms.errors]):
        with refusal_as_message(request):
            _start_or_aim(request, hunt, aim, terms)
            return redirect(hunt)
    sample = hunt.candidates.select_related("sentence__document").order_by("sentence__lot")[:SHOWN_CANDIDATES]
    examples = [
        (
            markup.marked(case_of(hunt, one), None if one.rule == NO_RULE else hunt.rules[one.rule]),
            one,
        )
        for one in sample[: 2 if hunt.columns else SHOWN_CANDIDATES]
    ]
    return hunt_page(
        request, member, hunt, "draft.html", aim=aim, terms=terms, examples=examples, **_rules(hunt)
    )


def _start_or_aim(request: HttpRequest, hunt: Hunt, aim: AimForm, terms: TermsForm) -> None:
    """A hunt starts only on candidates that its owner has seen."""
    wanted = aim.wanted() if aim.is_bound else (hunt.critical, hunt.threshold)
    given = hunts.split_terms(terms.cleaned_data if terms.is_bound else {})
    is_starting = terms.is_bound and "update" not in request.POST
    if is_starting and wanted == (hunt.critical, hunt.threshold):
        hunts.start(hunt, *given)
        return
    hunts.aim(hunt, *wanted)
    hunts.set_terms(hunt, *given)
    if is_starting:
        messages.info(request, "Your change gives other candidates. Look them over, and then start the hunt.")


def _rules(hunt: Hunt) -> dict[str, Any]:
    return {"candidates": hunt.candidates.count(), "covered": sum(rule.coverage for rule in hunt.rules)}


@require_POST
@hunt_view(Role.OWNER)
def end(request: HttpRequest, member: Member, hunt: Hunt) -> HttpResponse:
    with refusal_as_message(request):
        if request.POST.get("action") == "delete":
            if hunt.steps.exclude(status="").exists() and "sure" not in request.POST:
                raise Refusal(
                    "Deleting cannot be undone. Tick the box to delete the claims and findings too."
                )
            hunts.delete_hunt(hunt)
            messages.success(request, "The hunt has been deleted.")
            return redirect("hunts", member.project.name)
        if hunt.state == Hunt.State.RUNNING:
            hunts.finish(hunt)
    return redirect(hunt)
