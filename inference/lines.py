"""Records in, a line of JSON out for each: how `predict` runs a model of any kind."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any

from corpus.formats import Record
from corpus.models import Task
from corpus.splitting import pieces
from inference.core.data import Sentence

BATCH_CHARACTERS = 200_000
PLURALS = {"label": "labels", "set": "sets", "probability": "probabilities", "depth": "depths"}

Line = dict[str, Any]
Entry = dict[str, Any]  # what a model says of one word, or of one document


def prediction_lines(
    task: str,
    records: Iterable[Record],
    entries_of: Callable[[list[Record]], list[Entry]],
    at_once: float = math.inf,
) -> Iterator[Line]:
    """A line for each record, in order. `entries_of` gives an entry for each word or document of a batch."""
    for batch in _batches(task, records, at_once):
        entries = iter(entries_of(batch))
        for record in batch:
            yield prediction_line(task, record, [next(entries) for _ in range(size_of(record))])


def prediction_line(task: str, record: Record, entries: list[Entry]) -> Line:
    line: Line = {"id": record.id, "text": record.text, "meta": record.meta}
    if task != Task.WORDS:
        return line | entries[0]
    offsets = record.offsets or []
    line |= {
        "words": [record.text[start:end] for start, end in offsets],
        "offsets": [list(pair) for pair in offsets],
    }
    names = PLURALS | ({"examples": "examples"} if entries and "examples" in entries[0] else {})
    return line | {plural: [entry[name] for entry in entries] for name, plural in names.items()}


def size_of(record: Record) -> int:
    return 1 if record.offsets is None else len(record.offsets)


def sentences_of(batch: list[Record]) -> list[Sentence]:
    """Cut as an import would cut them."""
    if batch[0].offsets is None:
        return [Sentence(record.text) for record in batch]
    parts = (part for record in batch for part in pieces(record.text, record.offsets or []))
    return [Sentence(text, offsets) for _, text, offsets in parts if offsets]


def _batches(task: str, records: Iterable[Record], at_once: float) -> Iterator[list[Record]]:
    """Every record gets an id, and has offsets only if its words are labelled."""
    batch, characters = list[Record](), 0
    for number, record in enumerate(records, 1):
        offsets = record.word_offsets() if task == Task.WORDS else None
        batch.append(replace(record, id=record.id or str(number), offsets=offsets))
        characters += len(record.text) + 1
        if characters > BATCH_CHARACTERS or len(batch) >= at_once:
            yield batch
            batch, characters = [], 0
    if batch:
        yield batch
