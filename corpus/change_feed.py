"""What has changed in the export since a cursor was given out.

Nothing that writes has to report here, so nothing can forget to. A pull reads the whole export, and sets each
row beside the digest that the last pull noted. It gives the rows that differ, and those that other pulls have
noted since this reader's own. So a reader may get a row twice, but never misses one.
"""

import hashlib
import heapq
import json
import secrets
from collections.abc import Iterable, Iterator
from itertools import groupby, islice
from operator import itemgetter
from tempfile import TemporaryFile
from typing import Any

import orjson
from django.db import connection, transaction
from django.db.models import Max

from corpus.exporting import export_lines
from corpus.models import Project, Pull, Sighting
from jobs.errors import Conflict

AT_ONCE = 2000
REMOVED = ""  # in place of a digest
UNKNOWN_CURSOR = (
    "This project did not give that cursor, or has been restored from an older backup. "
    "Pull without a cursor, and replace your copy."
)


def changes(project: Project, cursor: str = "") -> Iterator[str]:
    """Lines of {"row": ...} and {"removed": id}, to be applied in order, and last of all {"cursor": ...}."""
    since = project.pulls.filter(cursor=cursor).first() if cursor else None
    if cursor and since is None:
        raise Conflict(UNKNOWN_CURSOR)
    return _lines(project, since)


def _lines(project: Project, since: Pull | None) -> Iterator[str]:
    newest = project.sightings.aggregate(newest=Max("pk", default=0))["newest"]
    pull, has_news = Pull(project=project, cursor=secrets.token_hex(12), newest_sighting=newest), False
    # Set aside, because SQLite cannot write from within a read that others' writes have overtaken.
    with TemporaryFile() as unnoted:
        for document, key, line, noted in _side_by_side(project):
            digest = hashlib.blake2b(line.encode(), digest_size=16).hexdigest() if line else REMOVED
            if is_unnoted := noted is None or noted[0] != digest:
                unnoted.write(orjson.dumps((document, key, digest), option=orjson.OPT_APPEND_NEWLINE))
            if since is None:
                is_news = bool(line)
            else:
                is_news = is_unnoted or (noted[1] > since.newest_sighting and noted[2] != since.cursor)
            if is_news:
                has_news = True
                yield f'{{"row": {line[:-1]}}}\n' if line else json.dumps({"removed": key}) + "\n"
        unnoted.seek(0)
        _note(pull, map(orjson.loads, unnoted))
    if since and not has_news:
        pull = since
    else:
        pull.save()
    yield json.dumps({"cursor": pull.cursor}) + "\n"


def _side_by_side(project: Project) -> Iterator[tuple[int, str, str, Any]]:
    """Each document and its id, with its line, which is empty if it has gone, and what was noted of it."""
    sightings = project.sightings.order_by("document").values_list(
        "document", "key", "digest", "pk", "cursor"
    )
    merged: Iterable[Any] = heapq.merge(sightings.iterator(AT_ONCE), export_lines(project), key=itemgetter(0))
    for document, group in groupby(merged, itemgetter(0)):
        # After a restore, a new document can have the number of one that was removed.
        noted, lines = {}, {}
        for _, key, *rest in group:
            if len(rest) == 1:
                lines[key] = rest[0]
            else:
                noted[key] = rest
        for key in noted | lines:
            yield document, key, lines.get(key, ""), noted.get(key)


def _note(pull: Pull, sightings: Iterable[list[Any]]) -> None:
    """Each gets a new number, and the lock sees that numbers are committed in order."""
    table, project, rest = Sighting._meta.db_table, pull.project, iter(sightings)
    while batch := list(islice(rest, AT_ONCE)):
        with transaction.atomic(), connection.cursor() as database:
            project.lock()
            database.executemany(
                f'DELETE FROM {table} WHERE project_id = %s AND document = %s AND "key" = %s',
                [(project.pk, document, key) for document, key, _ in batch],
            )
            database.executemany(
                f'INSERT INTO {table} (project_id, "cursor", document, "key", digest) '
                "VALUES (%s, %s, %s, %s, %s)",
                [(project.pk, pull.cursor, *sighting) for sighting in batch],
            )
