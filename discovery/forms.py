"""What an owner chooses for a hunt."""

from decimal import Decimal
from typing import Any

from django import forms
from django.conf import settings
from django.contrib.auth.models import User

from corpus.forms import EncoderField
from corpus.models import Project
from corpus.shared_forms import SharedForm
from crowd.forms import (
    CentsField,
    completion_code_field,
    show_base_pay,
    signed_only_field,
)
from discovery.core.strategies import STRATEGIES
from discovery.hunts import has_imported_predictions
from discovery.models import Hunt, Target, Variant
from inference.kinds import KINDS
from inference.models import current_model, versions_of
from inference.sources.language.models import last_asked

AS_HUNTED = "hunted"


class TargetForm(forms.Form):
    target = forms.ChoiceField(label="Which model?", widget=forms.RadioSelect)

    def __init__(
        self,
        project: Project,
        user: User,
        data: Any = None,
        checked: Hunt | None = None,
        prefix: str | None = None,
    ) -> None:
        """`checked` is the hunt whose findings the model will be checked against, if it is for that."""
        super().__init__(data, label_suffix="", prefix=prefix)
        choices = self.own_choices(project, checked)
        if run := last_asked(project):
            choices.append((Target.PROMPT.value, f"The prompt for {run.recipe.model}"))
        choices += [
            (f"{Target.ENDPOINT}:{name}", f"The endpoint “{name}”") for name in settings.MODEL_ENDPOINTS
        ]
        choices.append((Target.HUGGINGFACE.value, Target.HUGGINGFACE.label))
        self.fields["target"].choices, self.initial["target"] = choices, choices[0][0]  # type: ignore[attr-defined]
        if len(choices) == 1:
            self.fields["target"].widget = forms.HiddenInput()
        if checked and checked.target == Target.HUGGINGFACE:
            self.initial = {"target": checked.target, "name": checked.target_name}
        folder = ", or a folder on the server" if user.is_superuser else ""
        self.fields["name"] = EncoderField(
            user,
            label="Hugging Face name",
            help_text=f"Such as distilbert/distilbert-base-uncased-finetuned-sst-2-english{folder}.",
        )

    def own_choices(self, project: Project, checked: Hunt | None) -> list[tuple[str, str]]:
        choices = []
        if not checked and has_imported_predictions(project):
            choices.append((Target.IMPORTED.value, "The predictions that were imported"))
        if (model := current_model(project)) and (not checked or KINDS[model.kind].labels_new_text):
            choices.append((Target.OWN.value, Target.OWN.label))
        return choices

    def clean(self) -> dict[str, Any]:
        given = self.cleaned_data
        target, _, which = given.get("target", "").partition(":")
        if target == Target.HUGGINGFACE and given.get("name") == "":
            self.add_error("name", "Give the classifier's name.")
        elif target != Target.HUGGINGFACE and given.get("name") and "name" in self.changed_data:
            self.add_error("name", f"Choose “{Target.HUGGINGFACE.label}” above, or clear this name.")
        return {
            "target": target,
            "target_name": given.get("name") if target == Target.HUGGINGFACE else which,
        }


class VersionForm(TargetForm):
    """One side of a comparison, which can be any version of the project's model that is still kept."""

    def own_choices(self, project: Project, checked: Hunt | None) -> list[tuple[str, str]]:
        kept = versions_of(project).filter(has_files=True).values_list("version", "kind")
        return [
            (f"{Target.OWN}:{version}", f"This project's model {version}")
            for version, kind in kept
            if KINDS[kind].labels_new_text
        ]


class EarlierVersionForm(VersionForm):
    def __init__(self, project: Project, user: User, data: Any, checked: Hunt, prefix: str) -> None:
        super().__init__(project, user, data, checked, prefix)
        self.initial = {"target": AS_HUNTED}

    def own_choices(self, project: Project, checked: Hunt | None) -> list[tuple[str, str]]:
        return [(AS_HUNTED, "The hunted model, as it answered then"), *super().own_choices(project, checked)]

    def wanted(self) -> dict[str, str] | None:
        return None if self.cleaned_data["target"] == AS_HUNTED else self.cleaned_data


class AimForm(SharedForm):
    critical = forms.ChoiceField(
        label="Critical label", help_text="The one that is costly to give wrongly.", required=False
    )
    percent = forms.DecimalField(
        label="More sure than (%)",
        help_text="By the model's own confidence.",
        min_value=0,
        max_value=Decimal("99.99"),
        decimal_places=2,
    )

    def __init__(self, hunt: Hunt, data: Any = None) -> None:
        initial = {"critical": hunt.critical, "percent": Decimal(f"{100 * hunt.threshold:.4g}")}
        super().__init__(data, initial=initial, label_suffix="")
        choices = [(label, f"{label} ({count:,})") for label, count, _ in hunt.survey.get("labels", [])]
        self.fields["critical"].choices = [*choices, ("", "All labels at once")]  # type: ignore[attr-defined]

    def wanted(self) -> tuple[str, float]:
        return self.cleaned_data["critical"], float(self.cleaned_data["percent"] / 100)


class BudgetForm(SharedForm):
    """All that can change once a hunt has finished, when claims may still fall due."""

    budget = CentsField(
        "Budget for paid workers", 10**6, help_text="It can never be overspent. Your team works unpaid."
    )

    def __init__(self, hunt: Hunt, data: Any = None) -> None:
        super().__init__(data, initial=vars(hunt.study) | vars(hunt), label_suffix="")
        if "base_pay" in self.fields:
            show_base_pay(self, hunt.visit_minutes)


class LimitsForm(BudgetForm):
    """The terms that can still change while people work."""

    max_steps = forms.IntegerField(label="Steps in all, at most", min_value=1, max_value=100_000)
    completion_code = completion_code_field()


class RunningForm(LimitsForm):
    is_open = forms.BooleanField(required=False, label="The links admit new workers")
    signed_only = signed_only_field()


class TermsForm(LimitsForm):
    base_pay = CentsField("For finishing", required=False)
    judge_pay = CentsField("To identify, reject or vote")
    modify_pay = CentsField("For a confirmed edit")
    steps_each = forms.IntegerField(label="Steps for each worker", min_value=1, max_value=100)
    votes_each = forms.IntegerField(label="Votes for each worker", min_value=0, max_value=100)
    votes_needed = forms.IntegerField(label="Votes that settle a claim", min_value=1, max_value=9)
    strategy = forms.ChoiceField(
        label="Which candidate comes next",
        widget=forms.RadioSelect,
        choices=[(name, f"{name}: {strategy.summary}") for name, strategy in STRATEGIES.items()],
    )
    variants = forms.MultipleChoiceField(
        label="The task",
        widget=forms.CheckboxSelectMultiple,
        choices=Variant.choices,
        help_text="Tick several to split workers at random and compare. Your team gets the first.",
    )
    asks_background = forms.BooleanField(required=False, label="Ask four optional questions about background")
    consent = forms.CharField(
        label="Add to the consent page",
        required=False,
        max_length=5000,
        widget=forms.Textarea({"rows": 3}),
        help_text="Who you are, how to reach you, what the labels mean, and any warning about the texts.",
    )
