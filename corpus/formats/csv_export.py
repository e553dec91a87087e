"""CSV for spreadsheets: a row a document, or a row a word."""

import csv
import io
import re
from collections.abc import Iterable, Iterator

from corpus.formats.extras import extras_of
from corpus.formats.json_text import to_json
from corpus.formats.records import Record, Shape

# This column's name also marks a file as our own, and only such files have their guards removed.
META_COLUMN = "leadline_meta"
MORE_COLUMN = "leadline_more"
# Apostrophes count as part of the pattern, so that a text which already has one comes back with it.
_FORMULA = re.compile(r"'*(?:[\t\r]|\s*[=+\-@＝＋－＠])")


def guard(cell: str) -> str:
    """Keep a spreadsheet from running the cell as a formula."""
    return cell if cell.isalnum() or not _FORMULA.match(cell) else "'" + cell


def unguard(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def csv_text(rows: Iterable[Iterable[str]]) -> str:
    """Quoting everything keeps "a;=1+1" in one cell where the spreadsheet splits at semicolons."""
    csv.writer(text := io.StringIO(), quoting=csv.QUOTE_ALL).writerows(rows)
    return text.getvalue()


def write_csv(shape: Shape, records: Iterable[Record]) -> Iterator[str]:
    label = "output" if shape.task == "outputs" else "labels" if shape.multilabel else "label"
    header = (
        ["id", "word", label, "source", "text"] if shape.task == "words" else ["id", "text", label, "source"]
    )
    yield ",".join([*header, META_COLUMN, MORE_COLUMN]) + "\r\n"
    for record in records:
        yield csv_text([guard(cell) if cell else "" for cell in row] for row in _rows(record, shape))


def _rows(record: Record, shape: Shape) -> list[list[str | None]]:
    extras = extras_of(record)
    ending = [to_json(record.meta), to_json(extras) if extras else ""]
    if shape.task != "words":
        given = record.label if record.choices is None else to_json(record.choices)
        return [[record.id, record.text, given, record.source, *ending]]
    first, *rest = list(record.labelled_words()) or [("", None, None)]
    return [[record.id, *first, record.text, *ending], *([record.id, *word, "", "", ""] for word in rest)]
