"""The checked labels that today's export no longer has, and why."""

from collections.abc import Iterator
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple

from django.db.models import Q

from corpus.codes import Codes
from corpus.formats.csv_export import csv_text, guard
from corpus.models import Origin, Project, Sentence, SourceKind
from corpus.tasks import scheme_of
from corpus.templatetags.figures import percent
from inference.combining.standing import agrees
from inference.models import guessing_model
from inference.store import scores_of
from labeling.models import FROM_FILES, Purpose

AT_ONCE = 500
COLUMNS = ("id", "text", "before", "after", "source", "why")
WHY_ASKED = {
    Purpose.CALIBRATION.value: "It was in the random sample.",
    Purpose.BATCH.value: "It was in its batch's random sample.",
    Purpose.SUPPORT.value: "Leadline doubted it.",
    Purpose.REVIEW.value: "Leadline doubted it.",
    Purpose.AUDIT.value: "The audit drew it.",
}


class Changed(NamedTuple):
    sentence: Sentence
    before: Codes
    why: str


class ChangeList:
    def __init__(self, project: Project) -> None:
        self.project, self.scheme = project, scheme_of(project)

    @cached_property
    def sources(self) -> dict[int, str]:
        """Of each new label, by its sentence's id, in the export's order."""
        # An accepted label that is the file's own has the file as its source.
        decided = self.project.sentences.filter(
            Q(origin__in=[Origin.HUMAN, Origin.IMPORTED]) | Q(origin=Origin.MODEL, sources__isnull=True),
            is_under_check=True,
        )
        rows = (
            decided.order_by("pk").values_list("pk", "origin", "imported_labels", "labels").iterator(AT_ONCE)
        )
        return {pk: origin for pk, origin, before, now in rows if not agrees(self.scheme.today(before), now)}

    def explained(self, ids: list[int]) -> Iterator[Changed]:
        scores = scores_of(guessing_model(self.project))
        sentences = self.project.sentences.filter(pk__in=ids).order_by("pk").select_related("document")
        for sentence in sentences.prefetch_related("answers", "opinions__source"):
            if sentence.origin == Origin.MODEL:
                rows = scores.rows(sentence.pk) if scores else None
                is_same = scores and rows and scores.code[rows].tolist() == sentence.labels
                chance = min(float(scores.probability[rows].min()), 0.99) if scores and is_same else None
                sure = "" if chance is None else f", with a chance of {percent(chance)}"
                why = f"Leadline found this likelier{sure}. Nobody has checked it, and the audit covers it."
            else:
                why = _answered(sentence)
            yield Changed(
                sentence, self.scheme.today(sentence.imported_labels), why + self._seconded(sentence)
            )

    def _seconded(self, sentence: Sentence) -> str:
        said = ((one.source, self.scheme.today(one.codes)) for one in sentence.opinions.all())
        names = [
            source.name
            for source, codes in said
            if source.kind != SourceKind.LABELS and codes == sentence.labels
        ]
        return f" These sources agree: {', '.join(names)}." if names else ""

    def as_json(self, change: Changed) -> dict[str, Any]:
        sentence, scheme = change.sentence, self.scheme
        said = (scheme.write_annotation(one, sentence.offsets) for one in (change.before, sentence.labels))
        return _row(change, *(one.popitem()[1] if len(one) == 1 else one for one in said))

    def _changes(self) -> Iterator[Changed]:
        ids = iter(self.sources)
        while some := list(islice(ids, AT_ONCE)):
            yield from self.explained(some)

    def rows(self) -> Iterator[dict[str, Any]]:
        return map(self.as_json, self._changes())

    def csv(self) -> Iterator[str]:
        yield csv_text([COLUMNS])
        for change in self._changes():
            lines = (
                self.scheme.in_a_line(change.sentence, one) for one in (change.before, change.sentence.labels)
            )
            yield csv_text([[guard(cell) for cell in _row(change, *lines).values()]])


def _row(change: Changed, before: Any, after: Any) -> dict[str, Any]:
    sentence = change.sentence
    values = (sentence.document.key, sentence.text, before, after, sentence.origin, change.why)
    return dict(zip(COLUMNS, values, strict=True))


def _answered(sentence: Sentence) -> str:
    answers = [
        one for one in sentence.answers.all() if one.withdrawn_at is None and one.batch not in FROM_FILES
    ]
    answers.sort(key=lambda one: one.pk)
    if sentence.origin == Origin.IMPORTED:
        return "A later file, or a rule, replaced it."
    blind = sum(one.is_blind and one.labels == sentence.labels for one in answers)
    if answers and answers[-1].purpose == Purpose.ADJUDICATION:
        how = "A reviewer settled a dispute."
    elif blind:
        how = (
            f"{blind} blind answers agreed on the new label."
            if blind > 1
            else "A person chose the new label blind."
        )
    else:
        how = "A person corrected it."
    return f"{WHY_ASKED.get(answers[0].purpose, '') if answers else ''} {how}".strip()
