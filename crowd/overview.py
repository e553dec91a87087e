"""What an owner sees of a study, and does with it, whatever the work is."""

from typing import Any

from django.contrib import messages
from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from django.urls import reverse

from corpus.pages import is_local, shareable_url
from crowd import ledger, payouts, questionnaires
from crowd.models import Entry, Source, Study

PAID_SOURCES = [Source.PROLIFIC, Source.LINK]
PROLIFIC_PARAMETERS = "?PROLIFIC_PID={{%PROLIFIC_PID%}}&STUDY_ID={{%STUDY_ID%}}&SESSION_ID={{%SESSION_ID%}}"


def overview(request: HttpRequest, study: Study) -> dict[str, Any]:
    link = shareable_url(request, reverse("visit", args=[study.token]))
    return {
        "study": study,
        "link": link,
        "prolific_link": link + PROLIFIC_PARAMETERS,
        "is_local": is_local(link),
        "spent": ledger.balance(Entry.objects.filter(worker__study=study)),
        "free": study.budget - study.committed,
        "rate": payouts.hourly_rate(study),
        "owed": [(source, ledger.balance(payouts.unpaid(study, source)).earned) for source in PAID_SOURCES],
        "payouts": [(payout, "".join(payouts.lines(payout))) for payout in study.payouts.order_by("-pk")],
        "answers": questionnaires.summary(list(study.workers.all())),
    }


def take_action(request: HttpRequest, study: Study) -> bool:
    """Whether the request was for an export or a deletion, which has now been done."""
    if request.POST.get("export") in PAID_SOURCES:
        payouts.export(study, request.POST["export"])
        messages.success(request, "The lines to pay are below. They will never be in another export.")
        return True
    if (number := request.POST.get("forget", "")).isdecimal():
        worker = get_object_or_404(study.workers, pk=number)
        questionnaires.forget(worker)
        messages.success(request, f"The personal answers of {worker} have been deleted.")
        return True
    return False
