"""A model's guesses as JSON: the lines that `predict` prints, and the nearest labelled examples."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
from django.db.models import Expression, QuerySet

from corpus.formats import Record
from corpus.models import Project, Sentence
from corpus.splitting import pieces
from corpus.tasks import Scheme
from corpus.tasks.multilabel import NO, slot_of
from inference.arrays import Text
from inference.examples import is_trusted
from inference.scores import Scores

BATCH_CHARACTERS = 200_000
PLURALS = {"label": "labels", "set": "sets", "probability": "probabilities", "depth": "depths"}

Line = dict[str, Any]
Entry = dict[str, Any]  # what a model says of one word, or of one document

NO_GUESS: Entry = {"label": None, "set": [], "probability": None, "depth": 0}

CONTEXT_WORDS = 6
EXAMPLE_CHARACTERS = 240
FIELDS = ("id", "document_id", "document__key", "text", "offsets", "labels", "origin", "sources", "evidence")
# SQLite takes a limited number of parameters in one query.
IDS_AT_ONCE = 20_000


def prediction_lines(
    by_word: bool,
    records: Iterable[Record],
    entries_of: Callable[[list[Record]], list[Entry]],
    at_once: float = math.inf,
) -> Iterator[Line]:
    """A line for each record, in order. `entries_of` gives an entry for each word or document of a batch."""
    for batch in batches(by_word, records, at_once):
        entries = iter(entries_of(batch))
        for record in batch:
            yield prediction_line(by_word, record, [next(entries) for _ in range(size_of(record))])


def prediction_line(by_word: bool, record: Record, entries: list[Entry]) -> Line:
    line: Line = {"id": record.id, "text": record.text, "meta": record.meta}
    if not by_word:
        return line | entries[0]
    offsets = record.offsets or []
    line |= {
        "words": [record.text[start:end] for start, end in offsets],
        "offsets": [list(pair) for pair in offsets],
    }
    if entries and "widened" in entries[0]:
        line["widened"] = True
    names = PLURALS | ({"examples": "examples"} if entries and "examples" in entries[0] else {})
    return line | {plural: [entry[name] for entry in entries] for name, plural in names.items()}


def size_of(record: Record) -> int:
    return 1 if record.offsets is None else len(record.offsets)


def sentences_of(batch: list[Record], task: type[Scheme] = Scheme) -> list[Text]:
    """Cut as an import would cut them."""
    if batch[0].offsets is None:
        return [Text(record.text) for record in batch]
    parts = (part for record in batch for part in pieces(record.text, record.offsets or [], task=task))
    return [Text(text, offsets) for _, text, offsets in parts if offsets]


def batches(by_word: bool, records: Iterable[Record], at_once: float = math.inf) -> Iterator[list[Record]]:
    """Every record gets an id, and has offsets only if its words are labelled."""
    batch, characters = list[Record](), 0
    for number, record in enumerate(records, 1):
        offsets = record.word_offsets() if by_word else None
        batch.append(replace(record, id=record.id or str(number), offsets=offsets))
        characters += len(record.text) + 1
        if characters > BATCH_CHARACTERS or len(batch) >= at_once:
            yield batch
            batch, characters = [], 0
    if batch:
        yield batch


def guesses(scores: Scores, rows: Sequence[int], scheme: Scheme, is_widened: bool = False) -> list[Entry]:
    """For each row its best guess, possible labels (the best first), probability and depth."""
    tags, entries = scheme.tags(scores.codes.tolist()), []
    for row, members in zip(rows, scores.sets(list(rows)), strict=True):
        label = scheme.tag(int(scores.code[row]))
        possible = dict.fromkeys(filter(None, (tags[column] for column in np.flatnonzero(members))))
        entries.append(
            {
                "label": label,
                "set": sorted(possible, key=lambda tag: tag != label),
                "probability": round(float(scores.probability[row]), 4),
                "depth": int(scores.depth[row]),
            }
            | ({"widened": True} if is_widened else {})
        )
    return entries


def decisions(scores: Scores, rows: Sequence[int], scheme: Scheme) -> list[dict[str, Any]]:
    """For each label that the model knows: its guess, the chance of a yes, and the answers left open."""
    labels = [label for label in scheme.labels if slot_of(label) < len(rows)]
    own = [rows[slot_of(label)] for label in labels]
    columns = (scores.code[own], scores.background[own], scores.depth[own], scores.sets(own).sum(axis=1))
    found = []
    for label, code, no, depth, size in zip(labels, *(column.tolist() for column in columns), strict=True):
        chosen = code != NO
        found.append(
            {
                "label": label.name,
                "chosen": chosen,
                "set": [chosen, not chosen][:size],
                "probability": round(1 - no, 4),
                "depth": depth,
            }
        )
    return found


def prediction_entry(scores: Scores, rows: Sequence[int], scheme: Scheme) -> dict[str, Any]:
    """What `predict` says of one document. Its `unsure` labels could go either way."""
    found = decisions(scores, rows, scheme)
    return {
        "label": [one["label"] for one in found if one["chosen"]],
        "unsure": [one["label"] for one in found if len(one["set"]) > 1],
        "probabilities": {one["label"]: one["probability"] for one in found},
        "depths": {one["label"]: one["depth"] for one in found},
    }


def neighbour_ids(scores: Scores, rows: Iterable[int], count: int) -> set[int]:
    return set(scores.neighbour_sentence[list(rows), :count].ravel().tolist()) - {-1}


def _rows(*more: str, **worked_out: Expression) -> QuerySet[Any]:
    fields = ("project_id", *FIELDS, *more, *worked_out)
    return Sentence.objects.annotate(**worked_out).values_list(*fields, named=True)


@cache
def _usual_rows(*more: str) -> QuerySet[Any]:
    """Its joins are worked out once, and not at every save."""
    return _rows(*more)


def sentences_by_id(
    project: Project, ids: Iterable[int], *more: str, **worked_out: Expression
) -> dict[int, Any]:
    """Named tuples, which cost far less than model instances."""
    wanted, found = sorted(ids), dict[int, Any]()
    sentences = _rows(*more, **worked_out) if worked_out else _usual_rows(*more)
    for first in range(0, len(wanted), IDS_AT_ONCE):
        # Filtering on the project in SQL would tempt the planner to walk that index and not the ids.
        rows = sentences.filter(pk__in=wanted[first : first + IDS_AT_ONCE])
        found |= {row.id: row for row in rows if row.project_id == project.pk}
    return found


class NearestExamples:
    """The support sentences that some rows matched, with today's labels. `found` saves looking them up."""

    def __init__(
        self,
        project: Project,
        scheme: Scheme,
        scores: Scores,
        rows: Iterable[int],
        count: int,
        found: Mapping[int, Any] | None = None,
    ) -> None:
        self.scheme, self.scores, self.count = scheme, scores, count
        if found is None:
            found = sentences_by_id(project, neighbour_ids(scores, rows, count))
        self.sentences = {pk: sentence for pk, sentence in found.items() if is_trusted(sentence)}

    def of(self, row: int) -> list[dict[str, Any]]:
        sentences = self.scores.neighbour_sentence[row, : self.count].tolist()
        words = self.scores.neighbour_word[row, : self.count].tolist()
        pairs = zip(sentences, words, strict=True)
        return [self._example(self.sentences[pk], word) for pk, word in pairs if pk in self.sentences]

    def _example(self, sentence: Any, index: int) -> dict[str, Any]:
        text, offsets = sentence.text, sentence.offsets
        example: dict[str, Any] = {"id": sentence.document__key}
        if self.scheme.slots:
            chosen = self.scheme.shown_part(sentence, 0, sentence.labels).labels
            example["labels"] = [label.name for label in chosen]
        else:
            example["label"] = self.scheme.tag(sentence.labels[index])
        if not offsets:
            ellipsis = "…" if len(text) > EXAMPLE_CHARACTERS else ""
            return example | {"before": "", "word": text[:EXAMPLE_CHARACTERS] + ellipsis, "after": ""}
        return example | in_context(text, offsets, index, index + 1)


def in_context(text: str, offsets: Sequence[Sequence[int]], first: int, stop: int) -> dict[str, str]:
    """Those words, with a few on either side."""
    start, end = offsets[first][0], offsets[stop - 1][1]
    opening, closing = (
        offsets[max(0, first - CONTEXT_WORDS)],
        offsets[min(stop + CONTEXT_WORDS, len(offsets)) - 1],
    )
    return {"before": text[opening[0] : start], "word": text[start:end], "after": text[end : closing[1]]}
