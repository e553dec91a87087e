"""Searches go through a project in import order, a stretch at a time, so that they can stop anywhere."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from corpus.models import Project
from labeling.browse.index_files import pages

FIRST_READ = 100
READ_AT_ONCE = 2000
# Without an index, one page of results reads about this many sentences and then offers to go on.
MOST_READ = 100_000


class Stretch(NamedTuple):
    ids: np.ndarray  # ascending
    last: int  # the search has come this far
    read: int = 0  # how many rows that took


def unindexed(project: Project, after: int, *fields: str) -> Iterator[list[Any]]:
    """A small page first, because that is often enough."""
    for page in pages(project.sentences.all(), after, FIRST_READ, *fields):
        yield page
        if len(page) == FIRST_READ:
            yield from pages(project.sentences.all(), page[-1][0], READ_AT_ONCE, *fields)
        return


def with_ids(stretches: Iterator[Stretch], extra: Iterable[int], after: int) -> Iterator[Stretch]:
    """Add sentences in their places."""
    waiting = np.array(sorted(pk for pk in extra if pk > after), dtype=np.int64)
    for stretch in stretches:
        due, waiting = np.split(waiting, [waiting.searchsorted(stretch.last, "right")])
        yield stretch._replace(ids=np.union1d(stretch.ids, due)) if len(due) else stretch
    if len(waiting):
        yield Stretch(waiting, int(waiting[-1]))
