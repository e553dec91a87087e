"""The choices made when a file is imported in the browser."""

import re
from pathlib import Path
from typing import Any

from django import forms
from django.contrib.auth.models import User

from corpus.formats import READERS, ReadOptions
from corpus.importing import ImportOptions
from corpus.models import NAME_RULE, Project, Task

HUB_NAME = re.compile(r"[A-Za-z0-9][\w.-]*(/[A-Za-z0-9][\w.-]*)?")
NO_COLUMN = "(none)"
SPANS, TAGS = "spans", "tags"
FORMAT_NAMES = {
    "conll": "CoNLL, or a word a line",
    "conllu": "CoNLL-U",
    "jsonl": "JSON Lines",
    "text": "Plain text",
}


def format_name(format: str) -> str:
    return FORMAT_NAMES.get(format, format.upper())


def label_names(typed: str) -> list[str]:
    """One on each line or, on a single line, separated by commas."""
    return [name.strip() for name in typed.split("\n" if "\n" in typed.strip() else ",") if name.strip()]


class EncoderField(forms.CharField):
    """A model to load. Only the operator may point at the server's own folders."""

    def __init__(self, user: User, keep: str = "", **options: Any) -> None:
        self.user, self.keep = user, keep
        folder = ", or a folder on the server" if user.is_superuser else ""
        help_text = (
            f"A Hugging Face model's name{folder}. Leave it empty for the English default. "
            "For other languages, try FacebookAI/xlm-roberta-base."
        )
        defaults: dict[str, Any] = {"required": False, "max_length": 300, "help_text": help_text}
        super().__init__(**defaults | options)

    def validate(self, value: str) -> None:
        super().validate(value)
        is_trusted = value in ("", self.keep) or self.user.is_superuser
        if not is_trusted and (not HUB_NAME.fullmatch(value) or Path(value).exists()):
            raise forms.ValidationError("Give a Hugging Face name, such as google-bert/bert-base-cased.")


class ImportForm(forms.Form):
    name = forms.CharField(label="Project name", max_length=80, validators=[NAME_RULE])
    kind = forms.ChoiceField(
        label="What will people label?",
        widget=forms.RadioSelect,
        choices=[
            (SPANS, "Runs of words, such as names or dates"),
            (TAGS, "Single words, such as parts of speech or mistakes"),
            (Task.DOCUMENTS.value, "Whole documents, such as topics or intents"),
        ],
    )
    labels = forms.CharField(
        required=False,
        widget=forms.Textarea({"rows": 3}),
        help_text="One on each line, or separated by commas. You can change them and their keys later.",
    )
    use = forms.ChoiceField(
        label="The file's labels",
        required=False,
        widget=forms.RadioSelect,
        choices=[
            ("keep", "Keep them"),
            ("drop", "Keep their names, and label everything afresh"),
            ("flags", "Keep only whether each text has any, and find the words"),
        ],
    )
    text_column = forms.ChoiceField(required=False)
    label_column = forms.ChoiceField(required=False)
    format = forms.ChoiceField(
        required=False, choices=[("", "Recognise it"), *((f, format_name(f)) for f in READERS)]
    )
    encoding = forms.CharField(required=False, help_text="Only if letters look wrong, such as cp1250.")
    background = forms.CharField(
        label="Background label",
        required=False,
        help_text="The label that means “nothing here”. O is recognised.",
    )

    def clean_name(self) -> str:
        name = self.cleaned_data["name"]
        if Project.objects.filter(name=name).exists():
            raise forms.ValidationError("There is already a project with this name.")
        return name

    def clean_labels(self) -> list[str]:
        return label_names(self.cleaned_data["labels"])

    def options(self) -> ImportOptions:
        given = self.cleaned_data
        kind = given.get("kind")
        is_documents = kind == Task.DOCUMENTS and given.get("use") != "flags"
        return ImportOptions(
            read=read_options(given),
            task=kind and (Task.DOCUMENTS if is_documents else Task.WORDS).value,
            spans=kind == SPANS if kind else None,
            background=given.get("background") or None,
            encoder=given.get("encoder") or None,
            labels=given.get("labels", ()),
            unlabeled=given.get("use") == "drop",
            document_labels_only=given.get("use") == "flags",
        )


def read_options(given: Any) -> ReadOptions:
    chosen = {name: given.get(name) or None for name in ("format", "text_column", "label_column", "encoding")}
    return ReadOptions(**chosen | ({"label_column": ""} if chosen["label_column"] == NO_COLUMN else {}))
