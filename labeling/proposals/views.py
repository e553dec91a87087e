"""The owner's page of proposed labels."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_POST

from corpus.access import project_view
from corpus.models import Member, Role
from corpus.pages import project_page, refusal_as_message
from labeling.guidance.models import LONGEST_NOTE
from labeling.proposals import proposing

MOST_SHOWN = 50


@project_view(Role.OWNER)
def proposals(request: HttpRequest, member: Member) -> HttpResponse:
    project = member.project
    proposing.accept_those_met(project)
    return project_page(
        request,
        member,
        "Settings",
        "proposals/page.html",
        proposals=proposing.with_occasions(proposing.waiting(project))[:MOST_SHOWN],
        declined=project.label_proposals.filter(state=proposing.DECLINED).order_by("-pk")[:MOST_SHOWN],
        longest_note=LONGEST_NOTE,
    )


@project_view(Role.OWNER)
@require_POST
def decide(request: HttpRequest, member: Member, proposal_id: int) -> HttpResponse:
    proposal, given = get_object_or_404(member.project.label_proposals, pk=proposal_id), request.POST
    with refusal_as_message(request):
        proposing.decide(proposal, "accept" in given, given.get("name", "").strip(), given.get("reply", ""))
        done = f"accepted, as the label “{proposal.accepted_as}”" if proposal.accepted_as else "declined"
        messages.success(request, f"“{proposal.name}” has been {done}.")
    return redirect("label-proposals", member.project.name)
