from typing import Any

from django import forms

from corpus.shared_forms import SharedForm
from discovery.hints.terms import terms_of
from discovery.models import Hunt
from inference.sources.language.endpoints import endpoint_names
from inference.sources.language.recipe import LARGEST_BUDGET


class HintsForm(SharedForm):
    is_on = forms.BooleanField(required=False, label="Show hints and proposed edits")
    language_model = forms.ChoiceField(
        required=False,
        label="Also have a language model write and check edits",
        help_text="It is sent the text of each step.",
    )
    token_budget = forms.IntegerField(label="Its budget, in tokens", min_value=0, max_value=LARGEST_BUDGET)

    def __init__(self, hunt: Hunt, data: Any = None) -> None:
        self.terms = terms_of(hunt)
        super().__init__(data, initial=vars(self.terms), label_suffix="")
        names = [name for name in dict.fromkeys([*endpoint_names(), self.terms.language_model]) if name]
        self.fields["language_model"].choices = [("", "None"), *zip(names, names, strict=True)]  # type: ignore[attr-defined]
        self.fields["token_budget"].help_text = f"{self.terms.tokens:,} are used."
        if not names or hunt.is_about_words:
            del self.fields["language_model"], self.fields["token_budget"]
