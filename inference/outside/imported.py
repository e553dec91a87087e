"""A model known only by a file's `prediction` and `confidence` columns."""

from collections.abc import Sequence
from pathlib import Path

from django.core.files.uploadedfile import UploadedFile

from corpus.formats import ReadOptions
from corpus.survey import open_within_limit
from corpus.uploads import on_disk
from inference.outside import Case, Verdict
from jobs.errors import Refusal
from jobs.progress import Progress


class PredictionsFile:
    """Looks texts up, whatever their spacing, which spreadsheets tend to change."""

    def __init__(self, path: Path, name: str) -> None:
        self.name = name
        self.verdicts = {
            _key(record.text): Verdict(record.prediction, record.confidence)
            for record in open_within_limit(path, name, ReadOptions()).records()
            if record.prediction and record.confidence is not None
        }
        if not self.verdicts:
            raise Refusal(f"{name} has no row with both a prediction and a confidence.")

    @classmethod
    def uploaded(cls, file: UploadedFile) -> "PredictionsFile":
        with on_disk(file) as (path, name):
            return cls(path, name)

    def find(self, case: Case) -> Verdict | None:
        return self.verdicts.get(_key(case.text))

    def __call__(self, cases: Sequence[Case], progress: Progress) -> list[Verdict]:
        for case in cases:
            if self.find(case) is None:
                raise Refusal(f"{self.name} has no prediction for {case.text[:60]!r}.")
        return [self.verdicts[_key(case.text)] for case in cases]


def _key(text: str) -> str:
    return " ".join(text.split())
