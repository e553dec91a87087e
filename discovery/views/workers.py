"""The owner's view of the crowd: links, records, pay and questionnaires."""

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect

from corpus.models import Member, Role
from corpus.pages import refusal_as_message
from crowd import ledger
from crowd.models import Source
from crowd.overview import overview, take_action
from discovery import claims, hunters, hunts, known
from discovery.access import hunt_view
from discovery.findings import holding_pay
from discovery.forms import RunningForm
from discovery.models import Hunt
from discovery.views.pages import hunt_page

PAGE_SIZE = 50


@hunt_view(Role.OWNER)
def workers(request: HttpRequest, member: Member, hunt: Hunt) -> HttpResponse:
    hunters.release_absent(hunt)
    study = hunt.study
    study.refresh_from_db()
    form = RunningForm(hunt, request.POST if "budget" in request.POST else None)
    with refusal_as_message(request):
        if take_action(request, study) or _refuse_or_accept(request, hunt):
            return redirect(request.path)
        if form.is_valid():
            hunts.set_terms(hunt, *hunts.split_terms(form.cleaned_data))
            messages.success(request, "The limits have been saved.")
            return redirect(request.path)
    everyone = hunt.hunters.select_related("worker__user").order_by("pk")
    page = Paginator(everyone, PAGE_SIZE).get_page(request.GET.get("page"))
    return hunt_page(
        request,
        member,
        hunt,
        "workers.html",
        form=form,
        page=page,
        rows=[(h, hunters.record_of(h), known.results(h), ledger.for_work(h.worker)) for h in page],
        tests_both_ways=known.tests_both_ways(hunt),
        undecided=holding_pay(hunt),
        **overview(request, study),
    )


def _refuse_or_accept(request: HttpRequest, hunt: Hunt) -> bool:
    number = request.POST.get("refuse") or request.POST.get("accept", "")
    if not number.isdecimal():
        return False
    hunter = get_object_or_404(hunters.paid(hunt), pk=number)
    claims.set_refused(hunter, "refuse" in request.POST)
    if "refuse" in request.POST:
        also = " Reject their submission on Prolific too." if hunter.worker.source == Source.PROLIFIC else ""
        messages.success(request, f"{hunter.worker} gets no more pay, and their votes have lapsed.{also}")
    return True
