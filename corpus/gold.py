"""Matching a file of true labels to a project's documents, for simulations."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple, TypeVar

from corpus.exporting import documents
from corpus.formats import ReadOptions, Record
from corpus.models import Project, Task
from corpus.survey import open_within_limit

Value = TypeVar("Value")


class Match(NamedTuple):
    document: Record
    tags: list[str | None] | None  # None unless the file has as many as the document needs
    sizes: dict[int, int]  # by sentence id

    def by_sentence(self, values: Iterable[Value]) -> dict[int, list[Value]]:
        """Cut one value for each tag into the document's sentences."""
        remaining = iter(values)
        return {pk: list(islice(remaining, size)) for pk, size in self.sizes.items()}


def match_gold(
    project: Project, paths: Sequence[Path], options: ReadOptions | None = None, prefer_id: bool = False
) -> Iterator[Match]:
    """Documents are matched by text. Repeated texts go in order, or with `prefer_id` by their id first."""
    by_text: dict[str, deque[Record]] = defaultdict(deque)
    for path in paths:
        for record in open_within_limit(path, path.name, options or ReadOptions()).records():
            by_text[record.text].append(record)
    size_of = dict(project.sentences.values_list("pk", "size"))
    for document, sentence_ids in documents(project):
        records = by_text[document.text] or deque([Record(text="")])
        same_id = (record for record in records if record.id == document.id)
        found = next(same_id, records[0]) if prefer_id else records[0]
        if len(records) > 1 and found is records[0]:
            records.popleft()
        tags = list(found.labels or []) if project.task == Task.WORDS else [found.label]
        sizes = {pk: size_of[pk] for pk in sentence_ids}
        yield Match(document, tags if len(tags) == sum(sizes.values()) else None, sizes)
