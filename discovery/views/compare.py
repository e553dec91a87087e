"""The page on which an owner compares two models on the hunt's suite."""

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import redirect

from corpus.models import Member, Role
from corpus.pages import download, refusal_as_message
from discovery import hunts, markup
from discovery.access import hunt_view
from discovery.comparing import full_suite, last_comparison
from discovery.findings import as_jsonl
from discovery.forms import EarlierVersionForm, VersionForm
from discovery.models import Hunt
from discovery.views.pages import hunt_page
from inference.sources.base import Case

PAGE_SIZE = 25
TITLES = {"broken": "Broken", "fixed": "Fixed", "still_wrong": "Still wrong", "still_right": "Still right"}


@hunt_view(Role.OWNER)
def compare(request: HttpRequest, member: Member, hunt: Hunt) -> HttpResponse:
    data = request.POST if request.method == "POST" else None
    before = EarlierVersionForm(member.project, member.user, data, hunt, "before")
    after = VersionForm(member.project, member.user, data, hunt, "after")
    before.fields["target"].label, after.fields["target"].label = "First model", "Second model"
    after.fields["name"].label = "The second's Hugging Face name"
    if before.is_valid() and after.is_valid():
        with refusal_as_message(request):
            hunts.request_comparison(hunt, before.wanted(), after.cleaned_data)
        return redirect(request.path)
    result = last_comparison(hunt) or {}
    chosen = request.GET.get("show", "")
    if chosen not in TITLES:
        chosen = next((name for name in TITLES if result.get(name)), "broken")
    listed = [case for case in result.get("cases", []) if case["change"] == chosen]
    page = Paginator(listed, PAGE_SIZE).get_page(request.GET.get("page"))
    return hunt_page(
        request,
        member,
        hunt,
        "compare.html",
        before=before,
        after=after,
        result=result,
        lists=[(name, title, result.get(name)) for name, title in TITLES.items()],
        chosen=chosen,
        page=page,
        cases=[(case, markup.marked(Case.from_json(case))) for case in page],
    )


@hunt_view(Role.OWNER)
def download_suite(request: HttpRequest, member: Member, hunt: Hunt) -> HttpResponseBase:
    return download(f"hunt-{hunt.pk}-suite.jsonl", as_jsonl(full_suite(hunt)))
