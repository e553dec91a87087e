"""What the Cascade and Guard pages ask for. People give percentages, and the work takes shares."""

from typing import Any

from django import forms
from django.contrib.auth.models import User

from corpus.forms import EncoderField
from inference.calibration.core.bound import DELTA, LEAST_SHARE, MOST_SHARE, XI
from inference.calibration.models import Cascade
from inference.calibration.stage_names import TITLES, split_stage
from inference.core.defaults import SMALL_ENCODER


class BoundForm(forms.Form):
    allowed = forms.FloatField(
        initial=round(100 * XI), min_value=100 * LEAST_SHARE, max_value=100 * MOST_SHARE
    )
    confidence = forms.FloatField(
        label="Confidence, in percent",
        help_text="How sure you want to be that the limit holds. More takes more data.",
        initial=round(100 * (1 - DELTA)),
        min_value=100 * (1 - MOST_SHARE),
        max_value=100 * (1 - LEAST_SHARE),
    )

    def bound(self) -> tuple[float, float]:
        given = self.cleaned_data
        return round(given["allowed"] / 100, 8), round(1 - given["confidence"] / 100, 8)


class CascadeForm(BoundForm):
    imported = forms.BooleanField(label="The imported predictions", required=False)
    words = forms.BooleanField(
        label="A word-count model, trained on your labels", required=False, initial=True
    )

    def __init__(self, user: User, data: Any, last: Cascade | None) -> None:
        super().__init__(data, initial=_choices(last) if last else None, label_suffix="")
        self.last = last
        self.fields["allowed"].label = "Most wrong answers that it may add, in 100"
        self.fields["encoder"] = EncoderField(
            user,
            self.initial.get("encoder", ""),
            label="A smaller encoder, trained on your labels",
            help_text=f"Such as {SMALL_ENCODER}.",
        )
        self.fields["classifier"] = EncoderField(
            user,
            self.initial.get("classifier", ""),
            label="An outside classifier",
            help_text="A Hugging Face model with this project's label names.",
        )

    def stages(self) -> list[str]:
        # The command can give stages in any order, and two of a kind, which these fields cannot hold.
        if self.last and TITLES.keys().isdisjoint(self.changed_data):
            return list(self.last.stages)
        given = self.cleaned_data
        plain = [name for name in ("imported", "words") if given[name]]
        return plain + [f"{name}:{given[name]}" for name in ("encoder", "classifier") if given[name]]


def _choices(cascade: Cascade) -> dict[str, Any]:
    """So that building it again changes only the model."""
    stages = {kind: source or True for kind, source in map(split_stage, cascade.stages)}
    bound = {"allowed": f"{100 * cascade.xi:g}", "confidence": f"{100 * (1 - cascade.delta):g}"}
    return {"words": False} | stages | bound


class GuardForm(BoundForm):
    file = forms.FileField(label="Logged episodes")
    higher_is = forms.ChoiceField(
        label="A higher score means",
        choices=[("", "Work it out"), ("riskier", "More risk"), ("safer", "Less risk")],
        required=False,
    )
    unsafe_value = forms.CharField(label="The outcome that means unsafe", required=False, max_length=100)
    episode_column = forms.CharField(required=False, max_length=100)
    score_column = forms.CharField(required=False, max_length=100)
    outcome_column = forms.CharField(required=False, max_length=100)
    encoding = forms.CharField(label="Character encoding", required=False, max_length=30)

    def __init__(self, data: Any = None, files: Any = None) -> None:
        super().__init__(data, files, label_suffix="")
        self.fields["allowed"].label = "Most episodes that may be unsafe, in 100"
