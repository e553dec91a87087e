"""The owner's view of the crowd: links, records, pay and questionnaires."""

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse

from corpus.models import Member, Role
from corpus.pages import download, refusal_as_message, shareable_url
from crowd import ledger, payouts, questionnaires
from crowd.models import Entry, Source
from discovery import hunters, hunts, known
from discovery.forms import RunningForm
from discovery.models import Hunt, Status
from discovery.views.pages import hunt_page, hunt_view

PAGE_SIZE = 50
PAID_SOURCES = [Source.PROLIFIC, Source.LINK]
PROLIFIC_PARAMETERS = "?PROLIFIC_PID={{%PROLIFIC_PID%}}&STUDY_ID={{%STUDY_ID%}}&SESSION_ID={{%SESSION_ID%}}"


@hunt_view(Role.OWNER)
def workers(request: HttpRequest, member: Member, hunt: Hunt) -> HttpResponse:
    hunters.release_absent(hunt)
    study = hunt.study
    study.refresh_from_db()
    form = RunningForm(hunt, request.POST if "budget" in request.POST else None)
    with refusal_as_message(request):
        if request.POST.get("export") in PAID_SOURCES:
            payouts.export(study, request.POST["export"])
            messages.success(request, "The lines to pay are below. They will never be in another export.")
            return redirect(request.path)
        if form.is_valid():
            hunts.set_terms(hunt, *form.terms())
            messages.success(request, "The limits have been saved.")
            return redirect(request.path)
    everyone = hunt.hunters.select_related("worker__user").order_by("pk")
    page = Paginator(everyone, PAGE_SIZE).get_page(request.GET.get("page"))
    link = shareable_url(request, reverse("visit", args=[study.token]))
    return hunt_page(
        request,
        member,
        hunt,
        "workers.html",
        form=form,
        link=link,
        prolific_link=link + PROLIFIC_PARAMETERS,
        is_local=link.split("/")[2].rsplit(":", 1)[0] in ("127.0.0.1", "localhost", "[::1]"),
        page=page,
        rows=[(h, hunters.record_of(h), known.results(h), ledger.for_work(h.worker)) for h in page],
        spent=ledger.balance(Entry.objects.filter(worker__study=study)),
        undecided=hunt.steps.filter(status__in=[Status.PENDING, Status.UNSCORED], hunter__is_caught=False)
        .exclude(hunter__worker__source=Source.TEAM)
        .count(),
        free=study.budget - study.committed,
        rate=payouts.hourly_rate(study),
        owed=[(source, ledger.balance(payouts.unpaid(study, source)).earned) for source in PAID_SOURCES],
        payouts=[(payout, "".join(payouts.lines(payout))) for payout in study.payouts.order_by("-pk")],
        answers=questionnaires.summary([hunter.worker for hunter in everyone]),
    )


@hunt_view(Role.OWNER)
def download_payout(request: HttpRequest, member: Member, hunt: Hunt, payout_id: int) -> HttpResponseBase:
    payout = get_object_or_404(hunt.study.payouts, pk=payout_id)
    return download(f"hunt-{hunt.pk}-payout-{payout.pk}.csv", payouts.lines(payout))
