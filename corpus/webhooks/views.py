"""A project's page of webhooks, and the administrator's page of the hosts that they may go to."""

from django import forms
from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache

from corpus.access import project_view, signed_in
from corpus.models import Member, Project, Role
from corpus.pages import project_page, refusal_as_message
from corpus.webhooks import announcing, hosts, subscribing
from corpus.webhooks.events import TITLES
from corpus.webhooks.models import LONGEST_URL, AllowedHost, Delivery
from jobs.errors import Refusal
from jobs.models import Lane
from jobs.queue import has_worker

DELIVERIES_A_PAGE = 20


class WebhookForm(forms.Form):
    url = forms.CharField(label="Address", max_length=LONGEST_URL)
    events = forms.MultipleChoiceField(
        label="Call it when",
        choices=list(TITLES.items()),
        initial=list(TITLES),
        widget=forms.CheckboxSelectMultiple,
        error_messages={"required": "Choose at least one."},
    )


@never_cache
@project_view(Role.OWNER)
def webhooks(request: HttpRequest, member: Member) -> HttpResponse:
    project = member.project
    form = WebhookForm(request.POST if "url" in request.POST else None, label_suffix="")
    if form.is_valid():
        try:
            added = subscribing.subscribe(project, **form.cleaned_data)
            return redirect(reverse("webhooks", args=[project.name], query={"secret": added.pk}))
        except Refusal as refusal:
            form.add_error("url", str(refusal))
    elif request.method == "POST" and not form.is_bound:
        _act(request, project)
        return redirect("webhooks", project.name)
    listed = []
    for webhook in project.webhooks.order_by("pk"):
        secret = None
        if request.GET.get("secret") == str(webhook.pk):
            with refusal_as_message(request):
                secret = subscribing.secret_of(webhook)
        listed.append({"webhook": webhook, "secret": secret, "hindrance": subscribing.hindrance(webhook)})
    log = Paginator(announcing.log_of(project), DELIVERIES_A_PAGE).get_page(request.GET.get("page"))
    return project_page(
        request,
        member,
        "Settings",
        "webhooks/webhooks.html",
        form=form,
        listed=listed,
        hosts=hosts.allowed(),
        page=log,
        is_busy=any(one.state == Delivery.State.PENDING and not one.tries for one in log),
        has_worker=has_worker(Lane.FILES),
    )


def _act(request: HttpRequest, project: Project) -> None:
    """A button for something that has gone meanwhile does nothing."""

    def pressed(button: str) -> int:
        value = request.POST.get(button, "")
        return int(value) if value.isdecimal() and len(value) < 19 else 0

    if webhook := project.webhooks.filter(pk=pressed("test")).first():
        announcing.send_test(webhook)
    elif webhook := project.webhooks.filter(pk=pressed("remove")).first():
        webhook.delete()
        messages.success(request, f"The webhook at {webhook.url} and its log are removed.")
    elif delivery := announcing.log_of(project).filter(pk=pressed("again")).first():
        announcing.send_again(delivery)


def allowed_hosts(request: HttpRequest) -> HttpResponse:
    if not signed_in(request).is_superuser:
        raise PermissionDenied("Only an administrator can choose where webhooks may go.")
    if request.method == "POST":
        if "withdraw" in request.POST:
            AllowedHost.objects.filter(origin=request.POST["withdraw"]).delete()
        else:
            with refusal_as_message(request):
                hosts.allow(request.POST.get("host", ""))
        return redirect(request.get_full_path())
    context = {
        "hosts": hosts.allowed(),
        "fixed": hosts.from_environment(),
        "came_from": Project.objects.filter(name=request.GET.get("from", "")).first(),
    }
    return render(request, "webhooks/hosts.html", context)
