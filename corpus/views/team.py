from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse
from django.utils import timezone

from corpus import team
from corpus.access import project_view
from corpus.models import Member, Role
from corpus.pages import project_page, refusal_as_message, shareable_url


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
        is_local=request.get_host().startswith(("127.", "localhost", "[::1]")) and link.startswith("http:"),
        members=project.members.select_related("user").order_by("pk"),
        unused=project.invitations.filter(expires_at__gt=timezone.now()).count(),
    )
