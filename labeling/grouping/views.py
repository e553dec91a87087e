"""The Discover page. It is one form, so that any button also saves the names that were typed."""

import math

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect
from django.urls import reverse
from django_htmx.http import HttpResponseClientRedirect

from corpus.access import project_view
from corpus.models import Member, Project, Role
from corpus.pages import project_page
from corpus.tasks import fold, scheme_of
from jobs.errors import Refusal
from jobs.overview import noteworthy
from labeling.grouping import groups, naming
from labeling.grouping.groups import ACCEPTED, DROPPED, OPEN

TYPICAL = 4
STEP = 1.3  # of "More" and "Fewer"


@project_view(Role.OWNER)
def discover(request: HttpRequest, member: Member) -> HttpResponse:
    project = member.project
    if request.method == "POST":
        try:
            place = _act(request, project)
            return redirect(reverse("discover", args=[project.name], fragment=place))
        except Refusal as refusal:
            messages.error(request, str(refusal))  # and the page is drawn with what was typed
    is_busy, jobs = groups.is_busy(project), noteworthy(project.subject)
    if "watch" in request.GET:
        if not is_busy:
            return HttpResponseClientRedirect(reverse("discover", args=[project.name]))
        return project_page(request, member, "Settings", "grouping/jobs.html", jobs=jobs, is_busy=True)
    every, scheme = groups.current(project), scheme_of(project)
    by_state = {
        state: [group for group in every if group.state == state] for state in (OPEN, DROPPED, ACCEPTED)
    }
    shown, ticked = by_state[OPEN], request.POST.getlist("ticked")
    typed = _typed(request.POST)
    cards = [
        {
            "group": group,
            "name": typed.get(group.pk, group.name),
            "is_label": fold(group.name) in scheme.by_name,
            "is_ticked": str(group.pk) in ticked,
            "typical": samples[:TYPICAL],
            "others": samples[TYPICAL:],
        }
        for group, samples in zip(shown, groups.samples_of(shown), strict=True)
    ]
    count = len(cards)
    return project_page(
        request,
        member,
        "Settings",
        "grouping/page.html",
        obstacle=groups.obstacle(project),
        jobs=jobs,
        is_busy=is_busy,
        has_groups=bool(every),
        cards=cards,
        dropped=by_state[DROPPED],
        accepted=by_state[ACCEPTED],
        grouped=sum(group.size for group in shown),
        ungrouped=groups.ungrouped(project).count(),
        fewer=count > 2 and max(2, math.floor(count / STEP)),
        more=count < groups.MOST_GROUPS and min(groups.MOST_GROUPS, math.ceil(count * STEP)),
        namer=groups.grouping_of(project).namer,
        endpoints=[name for name in groups.namers() if name not in groups.WRITERS],
        writers=groups.WRITERS,
        sent={"texts": naming.TEXTS_SENT, "characters": groups.SAMPLE_CHARACTERS},
        labels=[label.name for label in scheme.labels if not label.is_background],
        is_ready=scheme.is_ready,
    )


def _act(request: HttpRequest, project: Project) -> str | None:
    """Returns the part of the page to come back to. A button's value is an action, and perhaps a number."""
    given = request.POST
    action, _, number = given.get("action", "").partition(":")
    own = _numbers([number] if number else given.getlist("ticked"))
    if names := _typed(given):
        groups.rename(project, names)
    match action:
        case "begin":
            if not project.groups.exists():
                groups.start_finding(project)
        case "find" | "afresh":
            groups.start_finding(project, own[0] if number else None, afresh=action == "afresh")
        case "name":
            groups.start_naming(project, given.get("namer", ""))
        case "split" if number:
            groups.start_splitting(project, own[0])
        case "merge":
            return f"group-{groups.merge(project, own).pk}"
        case "drop" | "restore":
            groups.set_dropped(project, own, action == "drop")
            return f"group-{own[0]}" if number and action == "restore" else None
        case "accept":
            groups.start_accepting(project, own)
        case "accept-all":  # those that were on screen
            groups.start_accepting(project, _numbers(given.getlist("shown")))
        case _:
            messages.success(request, "The names have been saved.")
    return None


def _typed(given: QueryDict) -> dict[int, str]:
    """Only what was changed on this page, so that an old tab undoes nobody's names."""
    names = {int(pk): given.get(f"name-{pk}", "") for pk in filter(_is_number, given.getlist("shown"))}
    return {pk: name for pk, name in names.items() if name != given.get(f"was-{pk}", "")}


def _is_number(text: str) -> bool:
    return text.isascii() and text.isdigit() and len(text) < 19


def _numbers(texts: list[str]) -> list[int]:
    if not all(map(_is_number, texts)):
        raise Refusal(groups.CHANGED)
    return list(map(int, texts))
