"""An outside model that is known only by the predictions that came with the text."""

from collections.abc import Sequence
from pathlib import Path

from django.core.files.uploadedfile import UploadedFile
from django.db.models import Q

from corpus.formats import ReadOptions
from corpus.models import Project
from corpus.survey import open_within_limit
from corpus.tasks import scheme_of, task_of
from corpus.uploads import on_disk
from inference.sources.base import NO_CONFIDENCE, Brought, Case, Source, Verdict, about_project
from jobs.errors import Refusal
from jobs.progress import Progress, silent

ROUNDING = 0.02


class ImportedPredictions(Source):
    """Each case brings its own."""

    def ask(self, cases: Sequence[Case], progress: Progress) -> list[Verdict | None]:
        return list(map(_brought, cases))


class PredictionsFile(Source):
    """Looks texts up in a file, whatever their spacing, which spreadsheets tend to change.

    A row with a `span` is about that word alone.
    """

    def __init__(self, path: Path, name: str) -> None:
        super().__init__(name)
        said, scored = {}, {}
        for record in open_within_limit(path, name, ReadOptions()).records():
            if record.prediction and record.confidence is not None:
                said[_key(record.text, record.meta.get("span"))] = Verdict(
                    record.prediction, record.confidence
                )
            elif scores := (record.outside or {}).get("scores"):
                scored[_key(record.text)] = Verdict.of_several(scores)
        # A model that picks one label has scores that add up to one.
        if all(abs(sum((one.chances or {}).values()) - 1) < ROUNDING for one in scored.values()):
            scored = {text: one._replace(chances=None) for text, one in scored.items()}
        self.by_text = scored | said
        if not self.by_text:
            raise Refusal(f"{name} has no row with both a prediction and a confidence, or with scores.")

    @classmethod
    def uploaded(cls, file: UploadedFile) -> "PredictionsFile":
        with on_disk(file) as (path, name):
            return cls(path, name)

    def ask(self, cases: Sequence[Case], progress: Progress = silent) -> list[Verdict | None]:
        return [
            self.by_text.get(_key(case.text, case.span)) or self.by_text.get(_key(case.text))
            for case in cases
        ]


def has_predictions(project: Project) -> bool:
    task, given = task_of(project), Q(outside__has_key="predictions")
    if task.has_label_list and not task.marks_words:
        given = ~Q(prediction="") | Q(outside__has_key="scores")
    return project.documents.filter(given).exists()


def obstacle(project: Project) -> str | None:
    if has_predictions(project):
        return None
    return f"{project.name} has no imported predictions. Import a file that has a prediction column."


def unanswered(project: Project) -> list[int]:
    return [pk for pk, said in about_project(ImportedPredictions(), scheme_of(project), silent) if not said]


def _brought(case: Case) -> Verdict | None:
    if case.brought is None:
        return None
    return _of_word(case.brought, case.place) if case.span else _of_text(case.brought)


def _of_text(brought: Brought) -> Verdict | None:
    scores: dict[str, float] = (brought.outside or {}).get("scores") or {}
    label = brought.prediction or max(scores, key=scores.__getitem__, default="")
    return _verdict(label, brought.confidence, scores or None)


def _of_word(brought: Brought, place: int) -> Verdict | None:
    tags, given = ((brought.outside or {}).get(name) or [] for name in ("predictions", "confidences"))
    if place >= len(tags):
        return None
    return _verdict(tags[place], given[place] if len(given) >= len(tags) else None)


def _verdict(label: str, confidence: float | None, scores: dict[str, float] | None = None) -> Verdict | None:
    return (
        Verdict(label, NO_CONFIDENCE if confidence is None else confidence, None, scores) if label else None
    )


def _key(text: str, span: object = None) -> tuple[str, str]:
    return " ".join(text.split()), str(list(span)) if isinstance(span, list | tuple) else ""
