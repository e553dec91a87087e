"""A project's rows, as the export writes them, a page at a time: all, or by metadata, file or id."""

import json
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from django.db.models import TextField
from django.db.models.functions import Cast

from corpus.exporting import export_lines
from corpus.formats.json_text import spelt
from corpus.models import Project

MOST_ROWS = 5000
PAGE_CHARACTERS = 4_000_000
MOST_SCANNED = 50_000


class RowPage(NamedTuple):
    lines: list[str]
    last: int | None  # the document after which the next page starts, or None at the end


def page_of_rows(
    project: Project,
    after: int,
    size: int,
    where: Mapping[str, Any],
    file: int | None = None,
    keys: Collection[str] | None = None,
) -> RowPage:
    """A page costs the same however few rows match, so it can be empty before the last."""
    chosen = project.documents.filter(pk__gt=after).order_by("pk")
    if file is not None:
        chosen = chosen.filter(file=file)
    if keys is not None:
        chosen = chosen.filter(key__in=keys)
    if where:
        # In Python, because SQLite and PostgreSQL compare JSON differently.
        scanned = list(chosen.values_list("pk", Cast("meta", TextField()))[:MOST_SCANNED])
        wanted = {field: _spellings(value) for field, value in where.items()}
        ids = [pk for pk, meta in scanned if _matches(json.loads(meta), wanted)][:size]
        last = scanned[-1][0] if len(scanned) == MOST_SCANNED else None
    else:
        ids, last = list(chosen.values_list("pk", flat=True)[:size]), None
    lines, characters = [], 0
    # A list of thousands of ids costs the ORM half as much as exporting them.
    wanted_ids = ids if where or not ids else chosen.filter(pk__lte=ids[-1]).values("pk")
    for document, _, line in export_lines(project, wanted_ids):
        lines.append(line)
        if (characters := characters + len(line)) > PAGE_CHARACTERS:
            return RowPage(lines, document)
    return RowPage(lines, ids[-1] if len(ids) == size else last)


def _matches(meta: dict[str, Any], wanted: dict[str, set[str]]) -> bool:
    return all(not values.isdisjoint(_spellings(meta.get(field))) for field, values in wanted.items())


def _spellings(value: Any) -> set[str]:
    """As text, because the 3 that came in a CSV file is "3"."""
    return set(map(spelt, value)) if isinstance(value, list) else {spelt(value)}
