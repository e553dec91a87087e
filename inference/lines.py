"""Records in, a line of predictions out for each: shared by a project's model and an exported one."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any

from corpus.formats import Record
from corpus.models import Task
from corpus.splitting import pieces
from inference.core.data import Sentence
from inference.presenting import prediction_line

BATCH_CHARACTERS = 200_000

# An entry for each word of the sentences, or for each document; see `presenting.guesses`.
Entries = Callable[[list[Sentence]], list[dict[str, Any]]]


def prediction_lines(task: str, records: Iterable[Record], entries_of: Entries) -> Iterator[dict[str, Any]]:
    """A line for each record, in order."""
    batch: list[Record] = []
    characters = 0
    for number, record in enumerate(records, 1):
        offsets = record.word_offsets() if task == Task.WORDS else None
        batch.append(replace(record, id=record.id or str(number), offsets=offsets))
        characters += len(record.text) + 1
        if characters > BATCH_CHARACTERS:
            yield from _lines(task, batch, entries_of)
            batch, characters = [], 0
    yield from _lines(task, batch, entries_of)


def _lines(task: str, records: list[Record], entries_of: Entries) -> Iterator[dict[str, Any]]:
    if task == Task.WORDS:
        parts = (part for record in records for part in pieces(record.text, record.offsets or []))
        sentences = [Sentence(text, offsets) for _, text, offsets in parts if offsets]
    else:
        sentences = [Sentence(record.text) for record in records]
    entries = iter(entries_of(sentences) if sentences else [])
    for record in records:
        size = 1 if record.offsets is None else len(record.offsets)
        yield prediction_line(task, record, [next(entries) for _ in range(size)])
