from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse
from django.utils import timezone

from corpus import team
from corpus.access import project_view
from corpus.models import Member, Role
from corpus.pages import is_local, project_page, refusal_as_message, shareable_url


@project_view(Role.OWNER)
def team_page(request: HttpRequest, member: Member) -> HttpResponse:
    project, link = member.project, ""
    if request.POST.get("invite") in Role.values:
        link = shareable_url(request, reverse("join", args=[team.invite(project, request.POST["invite"])]))
    elif request.method == "POST":
        if request.POST.get("remove", "").isdecimal():
            with refusal_as_message(request):
                team.remove_member(
                    get_object_or_404(project.members, pk=request.POST["remove"]), by=member.user
                )
        if "save" in request.POST:
            for one in project.members.exclude(user=member.user):
                if (role := request.POST.get(f"role-{one.pk}", "")) in Role.values and role != one.role:
                    team.set_role(one, role, by=member.user)
            messages.success(request, "The roles have been saved.")
        if "withdraw" in request.POST:
            project.invitations.all().delete()
            messages.success(request, "The unused links no longer work.")
        return redirect("team", project.name)
    return project_page(
        request,
        member,
        "Settings",
        "corpus/team.html",
        link=link,
        roles=Role.choices,
        is_local=is_local(link),
        members=project.members.select_related("user").order_by("pk"),
        unused=project.invitations.filter(expires_at__gt=timezone.now()).count(),
    )
