"""CSV for spreadsheets: a row a document, or a row a word."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator

from corpus.formats.records import Record

# This column's name also marks a file as our own, and only such files have their guards removed.
META_COLUMN = "leadline_meta"
HEADERS = {
    "documents": ["id", "text", "label", "source", META_COLUMN],
    "words": ["id", "word", "label", "source", "text", META_COLUMN],
}
# Apostrophes count as part of the pattern, so that a text which already has one comes back with it.
_FORMULA = re.compile(r"'*(?:[\t\r]|\s*[=+\-@＝＋－＠])")


def guard(cell: str) -> str:
    """Keep a spreadsheet from running the cell as a formula."""
    return "'" + cell if _FORMULA.match(cell) else cell


def unguard(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def write_csv(task: str, records: Iterable[Record]) -> Iterator[str]:
    yield ",".join(HEADERS[task]) + "\r\n"
    for record in records:
        meta = json.dumps(record.meta, ensure_ascii=False)
        rows: list[list[str | None]]
        if task == "words":
            words = list(record.labelled_words()) or [("", None, None)]
            rows = [[record.id, *word, "", ""] for word in words]
            rows[0][-2:] = record.text, meta
        else:
            rows = [[record.id, record.text, record.label, record.source, meta]]
        chunk = io.StringIO()
        # Quoting everything keeps "a;=1+1" in one cell where the spreadsheet splits at semicolons.
        csv.writer(chunk, quoting=csv.QUOTE_ALL).writerows(
            [guard(cell or "") for cell in row] for row in rows
        )
        yield chunk.getvalue()
