"""What an owner does with the findings: fix the model, and check a model against them."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from corpus.models import Member, Role
from corpus.pages import refusal_as_message
from discovery import hunts
from discovery.access import hunt_view
from discovery.findings import findings_of
from discovery.forms import TargetForm
from discovery.models import Hunt
from discovery.views.pages import hunt_page


@hunt_view(Role.OWNER)
def fix(request: HttpRequest, member: Member, hunt: Hunt) -> HttpResponse:
    form = TargetForm(member.project, member.user, request.POST if "check" in request.POST else None, hunt)
    if request.method == "POST" and not form.errors:
        with refusal_as_message(request):
            if form.is_bound:
                hunts.request_check(hunt, **form.cleaned_data)
            else:
                hunts.request_fix(hunt, use_all="all" in request.POST)
        return redirect(request.path)
    found = findings_of(hunt)
    return hunt_page(
        request,
        member,
        hunt,
        "fix.html",
        form=form,
        found=len(found),
        fresh=sum(claim.step.held_back is None for claim in found),
        fix=hunt.fixes.order_by("-pk").first(),
    )
