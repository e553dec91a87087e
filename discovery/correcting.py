"""A fix for a model that cannot be retrained: making it, measuring it, and passing predictions through it.

It changes only what the hunt is about, since no answer says how it would do on the model's other predictions.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple
from uuid import uuid4

import numpy as np
from safetensors import SafetensorError

from corpus import storage
from corpus.tasks import fold
from discovery.cases import case_of
from discovery.core.features import table_vectors
from discovery.core.mending import Effect, Lessons, Mender, Opinions, held_back_labels, helps
from discovery.findings import findings_of
from discovery.hunts import require_fixable
from discovery.models import Fix, Hunt
from discovery.rates.measuring import Record
from discovery.rates.outcomes import Standing, answer_count, outcomes_of
from discovery.scanning import embed, encoder_for, scan
from inference.combining.stacking import NOTHING
from inference.sources.base import Case, Verdict
from jobs.progress import Progress

FORMAT = 2
MOST_OPINIONS = 10_000
TABLE_ROWS = 2000
FEWEST_ERRORS = 2
CASES_AT_ONCE = 5000


class Row(NamedTuple):
    case: Case
    verdict: Verdict
    truth: str = ""
    original: Case | None = None  # of what a hunter wrote, or that itself if it has none
    is_sampled: bool = False


def make_fix(hunt: Hunt, progress: Progress) -> Fix:
    require_fixable(hunt)
    rng, answers = np.random.default_rng(hunt.seed), answer_count(hunt)
    rows = _rows(hunt, rng, progress)
    names = {fold(name): name for row in rows for name in (row.truth, row.verdict.label) if name}
    code = {name: number for number, name in enumerate(names)}
    said = np.array([code[fold(row.verdict.label)] for row in rows], dtype=np.int64)
    truth = np.array([code.get(fold(row.truth), NOTHING) for row in rows], dtype=np.int64)
    is_written = np.array([row.original is not None for row in rows], dtype=bool)
    is_checked, is_sampled = (
        (truth != NOTHING) & ~is_written,
        np.array([row.is_sampled for row in rows], bool),
    )
    layer: dict[str, Any] = {
        "format": FORMAT,
        "labels": list(names.values()),
        "encoder": encoder_for(hunt),
        "candidates": hunt.candidates.count(),
        "file": None,
    }
    lessons, given = None, said
    if (is_checked & (truth != said)).sum() >= FEWEST_ERRORS:
        lessons = _lessons(hunt, layer["encoder"], rows, said, truth, is_written, progress)
        progress("Measuring the fix", 0, 0)
        given = held_back_labels(lessons, len(names), rng)
    sample, everything = (Effect.of(said[on], given[on], truth[on]) for on in (is_sampled, is_checked))
    if lessons and helps(sample, everything):
        layer["file"] = f"fix-{uuid4().hex}.safetensors"
        (hunt.folder / layer["file"]).write_bytes(Mender.fit(lessons, len(names), rng).to_bytes())
        storage.keep(hunt.folder / layer["file"])
    report = {"applied": bool(layer["file"]), "sample": sample._asdict(), "answers": everything._asdict()}
    fix = hunt.fixes.create(layer=layer, report=report | {"written": int(is_written.sum()), "from": answers})
    for earlier in hunt.fixes.filter(pk__lt=fix.pk):
        if name := (earlier.layer or {}).get("file"):
            storage.discard(hunt.folder / name)
    return fix


def _rows(hunt: Hunt, rng: np.random.Generator, progress: Progress) -> list[Row]:
    """All that people have answered or written, and the model's opinions of a random part of the rest."""
    record = Record(hunt)
    sample, tried = set(record.sample), hunt.candidates.exclude(steps=None)
    numbers = {(sentence, word): n for n, sentence, word in tried.values_list("number", "sentence", "word")}
    answered, others = [], []
    for entry in scan(hunt, progress):
        number, verdict = (
            numbers.get((entry.sentence.pk, entry.word), NOTHING),
            entry.verdict.about(hunt.critical),
        )
        standing, label = record.outcomes.get(number, (Standing.UNANSWERED, ""))
        if truth := verdict.label if standing == Standing.RIGHT else label:
            answered.append(Row(entry.case, verdict, truth, is_sampled=number in sample))
        elif np.isfinite(verdict.confidence):
            others.append(Row(entry.case, verdict))
    for claim in (claim for claim in findings_of(hunt) if claim.is_written):
        verdict = Verdict(claim.hunt.critical, claim.step.confidence or 1.0)
        answered.append(Row(claim.case, verdict, claim.step.label, claim.original or claim.case))
    return answered + [others[index] for index in np.sort(rng.permutation(len(others))[:MOST_OPINIONS])]


def _lessons(
    hunt: Hunt,
    encoder: str,
    rows: list[Row],
    said: np.ndarray,
    truth: np.ndarray,
    is_written: np.ndarray,
    progress: Progress,
) -> Lessons:
    vectors = None
    for part, is_own in ((~is_written, True), (is_written, False)):  # only the project's text may be cached
        if part.any():
            read = _vectors(hunt, encoder, [rows[i].case for i in np.flatnonzero(part)], progress, is_own)
            vectors = np.zeros((len(rows), read.shape[1]), np.float32) if vectors is None else vectors
            vectors[part] = read
    assert vectors is not None
    families: dict[str, int] = {}
    family = [families.setdefault(fold((row.original or row.case).text), len(families)) for row in rows]
    confidence = np.array([row.verdict.confidence for row in rows])
    return Lessons(vectors, said, confidence, truth, is_written, np.array(family))


def _vectors(hunt: Hunt, encoder: str, cases: list[Case], progress: Progress, is_own: bool) -> np.ndarray:
    if not hunt.columns:
        return embed(hunt, encoder, cases, progress, is_own)
    known = hunt.candidates.select_related("sentence__document").order_by("sentence__lot", "pk")[:TABLE_ROWS]
    return table_vectors([case_of(hunt, one).row or {} for one in known], [case.row or {} for case in cases])


class Corrector:
    """The hunt's latest fix. One is made if there is none, or none that can be read."""

    def __init__(self, hunt: Hunt, progress: Progress) -> None:
        self.hunt, self.progress = hunt, progress
        self.mender: Mender | None = None
        fix = hunt.fixes.filter(layer__format=FORMAT).order_by("-pk").first()
        if not (fix and self._load(fix)):
            self._load(fix := make_fix(hunt, progress))
        self.fix, self.layer = fix, dict(fix.layer or {})

    def _load(self, fix: Fix) -> bool:
        layer = fix.layer or {}
        # A table's candidates define its vectors, so removing some changes what the weights mean.
        if self.hunt.columns and layer["candidates"] != self.hunt.candidates.count():
            return False
        try:
            if layer["file"]:
                self.mender = Mender.from_bytes(storage.fetch(self.hunt.folder / layer["file"]).read_bytes())
        except (FileNotFoundError, SafetensorError):
            return False
        return True

    def __call__(
        self, cases: Sequence[Case], verdicts: Sequence[Verdict], is_own: bool = False
    ) -> list[Verdict]:
        """What people have answered keeps their answer. `is_own` lets the cases' vectors be cached."""
        result, answers, labels = list(verdicts), self._answers(), self.layer["labels"]
        code, unknown = {fold(name): number for number, name in enumerate(labels)}, []
        # Not every label: a hunt of all labels leaves unmarked words out.
        aims = self.hunt.candidates.values_list("label", flat=True).distinct()
        hunted = set(map(fold, [self.hunt.critical, *aims]))
        for index, verdict in enumerate(verdicts):
            if not (self.hunt.is_sure(verdict) and fold(verdict.label) in hunted):
                continue
            answer = answers.get((cases[index].text, cases[index].span))
            if answer and fold(answer) != fold(verdict.label):
                result[index] = Verdict(answer, 1.0)
            elif answer is None and fold(verdict.label) in code:
                unknown.append(index)
        for first in range(0, len(unknown) if self.mender else 0, CASES_AT_ONCE):
            assert self.mender
            part = unknown[first : first + CASES_AT_ONCE]
            vectors = _vectors(
                self.hunt, self.layer["encoder"], [cases[i] for i in part], self.progress, is_own
            )
            said = np.array([code[fold(verdicts[index].label)] for index in part])
            given, chances = self.mender(
                Opinions(vectors, said, np.array([verdicts[i].confidence for i in part]))
            )
            for place in np.flatnonzero(given != said):
                result[part[place]] = Verdict(labels[given[place]], float(chances[place]))
        return result

    def _answers(self) -> dict[tuple[str, tuple[int, int] | None], str]:
        """As they stand today. Blank where the model was right."""
        hunt, outcomes = self.hunt, outcomes_of(self.hunt)
        tried = hunt.candidates.exclude(steps=None).select_related("sentence__document")
        right = (case_of(hunt, one) for one in tried if outcomes.get(one.number) == (Standing.RIGHT, ""))
        found = {(claim.case.text, claim.case.span): claim.step.label for claim in findings_of(hunt)}
        return {(case.text, case.span): "" for case in right} | found
