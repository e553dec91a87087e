"""The owner's page for paid labelling."""

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from corpus.access import project_view
from corpus.models import Member, Role
from corpus.pages import project_page, refusal_as_message
from corpus.schemes import scheme_of
from crowd import ledger, visits
from crowd.forms import CentsField
from crowd.models import Study
from crowd.overview import overview, take_action
from labeling.models import Offer, Purpose, Seat
from labeling.paid import offers, work
from labeling.teams.reports import accuracy_by_person

PAGE_SIZE = 50


class OfferForm(forms.Form):
    price = CentsField("Pay for each item")
    items_each = forms.IntegerField(label="Items for each worker", min_value=1, max_value=offers.MOST_ITEMS)
    base_pay = CentsField("Pay for finishing")
    budget = CentsField("Budget", most=offers.MOST_CENTS // 100)
    completion_code = forms.RegexField(
        r"^[\w-]{1,40}\Z", help_text="For Prolific, the code that your study gives."
    )
    is_open = forms.BooleanField(label="Let new workers in", required=False)


@project_view(Role.OWNER)
def paid(request: HttpRequest, member: Member) -> HttpResponse:
    project = member.project
    offer = Offer.objects.filter(project=project).first() or Offer(study=Study())
    initial = vars(offer.study) | vars(offer)
    form = OfferForm(request.POST if "budget" in request.POST else None, initial=initial, label_suffix="")
    with refusal_as_message(request):
        if offer.pk and take_action(request, offer.study):
            return redirect(request.path)
        if form.is_valid():
            offers.set_offer(project, **form.cleaned_data)
            messages.success(request, "The offer has been saved.")
            return redirect(request.path)
    context = {"form": form, "has_gold": offers.has_gold(project)}
    if offer.pk:
        visits.release_absent(offer.study)
        offer.study.refresh_from_db()
        seats = Seat.objects.filter(worker__study=offer.study).select_related("worker").order_by("pk")
        page = Paginator(seats, PAGE_SIZE).get_page(request.GET.get("page"))
        gold = accuracy_by_person(project, scheme_of(project), Q(purpose=Purpose.GOLD))
        rows = [
            (seat, work.answered(project, seat), gold.get(seat.user_id), ledger.for_work(seat.worker))
            for seat in page
        ]
        context |= overview(request, offer.study) | {"offer": offer, "page": page, "rows": rows}
    return project_page(request, member, "Settings", "paid/offer.html", **context)
