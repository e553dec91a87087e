from itertools import islice

from django import forms
from django.http import HttpRequest, HttpResponse

from corpus.access import project_view
from corpus.models import Member, Role
from corpus.pages import project_page
from labeling.browsing import UNDECIDED, Browser, Filters

PAGE_SIZE = 30


class FilterForm(forms.Form):
    search = forms.CharField(
        required=False, max_length=200, widget=forms.SearchInput({"placeholder": "Text or id"})
    )
    source = forms.ChoiceField(
        required=False,
        choices=[
            ("", "Any"),
            ("human", "People"),
            ("imported", "Imported"),
            ("model", "Model"),
            (UNDECIDED, "Undecided"),
        ],
    )
    depth = forms.ChoiceField(
        required=False,
        choices=[("", "Any"), ("none", "None (0)"), ("some", "Some (1 to 24)"), ("full", "Full (25)")],
    )
    disagreement = forms.BooleanField(required=False, label="Model disagrees")
    after = forms.IntegerField(required=False, min_value=0, max_value=2**62)


@project_view(Role.ANNOTATOR)
def browse(request: HttpRequest, member: Member) -> HttpResponse:
    browser = Browser(member.project)
    form = FilterForm(request.GET, label_suffix="")
    labels = [("", "Any"), *((label.number, label.name) for label in browser.scheme.labels)]
    form.fields["label"] = forms.TypedChoiceField(
        required=False, choices=labels, coerce=int, empty_value=None
    )
    found = list(islice(browser.find(Filters(**form.cleaned_data)), PAGE_SIZE + 1)) if form.is_valid() else []
    rows = [
        {
            "row": row,
            "shown": browser.display(row.sentence, row.codes),
            "model": browser.display(row.sentence, row.model_codes) if row.model_disagrees else None,
        }
        for row in found[:PAGE_SIZE]
    ]
    after = found[PAGE_SIZE - 1].sentence.pk if len(found) > PAGE_SIZE else None
    context = {"form": form, "rows": rows, "after": after, "is_auditing": browser.blinds.is_auditing}
    return project_page(request, member, "Browse", "labeling/browse.html", **context)
