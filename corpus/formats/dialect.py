"""How a delimited file separates and quotes its cells."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice

from corpus.formats import names
from corpus.formats.textfile import LONGEST_LINE, TextFile

Row = tuple[int, list[str]]
SEPARATORS = "\t,;|"
TITLE_ROWS = 20
_SEPARATOR_HINT = re.compile(r'"?sep=([^"\r\n])"?[,;\t]*\s*', re.IGNORECASE)

csv.field_size_limit(max(csv.field_size_limit(), LONGEST_LINE))


@dataclass(frozen=True)
class Dialect:
    separator: str
    quotes: bool = True
    padded: bool = False  # a space follows each separator
    hinted: bool = False  # the first line is Excel's "sep=;"

    def split(self, lines: Iterable[str], strict: bool = False) -> Iterator[Row]:
        """Each row with the line that it starts on."""
        reader = csv.reader(
            lines,
            delimiter=self.separator,
            quoting=csv.QUOTE_MINIMAL if self.quotes else csv.QUOTE_NONE,
            skipinitialspace=self.padded,
            strict=strict,
        )
        line = 1
        for cells in reader:
            yield line, [] if self.hinted and line == 1 else cells
            line = reader.line_num + 1

    def head(self, file: TextFile) -> list[Row]:
        rows: list[Row] = []
        with suppress(csv.Error):  # the full pass refuses it, with its line
            rows.extend(self.split(file.head))
        return rows

    def rows(self, file: TextFile) -> Iterator[Row]:
        """Every row. An unbalanced quote is refused, because it would swallow the rows after it."""
        pending: list[tuple[int, str]] = []

        def lines() -> Iterator[str]:
            for number, line in file.lines():
                pending.append((number, line))
                yield line

        try:
            for row in self.split(lines(), strict=True):
                yield row
                pending.clear()
        except csv.Error as error:
            cause = 'a cell opens with " and does not end with one; quote the whole cell and double the " inside it'
            raise file.refusal(pending[0][0], cause) from error


def is_blank(cells: Sequence[str]) -> bool:
    return not any(cell.strip() for cell in cells)


def usual_width(rows: Sequence[Row]) -> tuple[int, float]:
    """The commonest number of cells, and the share of rows that have it."""
    widths = Counter(len(cells) for _, cells in rows if not is_blank(cells))
    if not widths:
        return 0, 0.0
    width = max(widths, key=lambda width: (widths[width], width))
    return width, widths[width] / widths.total()


def headings_in(cells: Sequence[str]) -> int:
    """How many cells are well-known column names. A row that also holds a sentence has none."""
    if any(len(cell) > 60 for cell in cells):
        return 0
    return sum(len(cell) < 30 and names.plain(cell) in names.HEADINGS for cell in cells)


def find_dialect(file: TextFile, usual: str = ",") -> Dialect:
    """The separator that gives a known header, or else the most even rows."""
    if file.head and (hint := _SEPARATOR_HINT.fullmatch(file.head[0])):
        return _with_quoting(file, Dialect(hint[1], hinted=True))
    present = [mark for mark in SEPARATORS if any(mark in line for line in file.head)]
    fits = {Dialect(usual): (0, 0.5, True, 0)}
    for dialect in (_with_quoting(file, Dialect(mark)) for mark in present):
        rows = dialect.head(file)
        width, share = usual_width(rows)
        top = islice((cells for _, cells in rows if not is_blank(cells)), TITLE_ROWS)
        headings = max((headings_in(cells) for cells in top if 1 < len(cells) >= width - 3), default=0)
        if width > 1 or headings:
            # Prose has commas by chance, but seldom a tab or a semicolon on every line.
            fits[dialect] = (headings, round(share, 1), dialect.separator != ",", width)
    return max(fits, key=lambda dialect: fits[dialect])


def _with_quoting(file: TextFile, dialect: Dialect) -> Dialect:
    separator = dialect.separator
    lines = [line for line in file.head[dialect.hinted :] if separator in line]
    if separator != " " and lines and all(separator + " " in line for line in lines):
        rows = [cells for _, cells in dialect.head(file) if len(cells) > 1][-20:]
        padded = all(cell[:1] in " " for cells in rows for cell in cells[1:])
        dialect = replace(dialect, padded=padded)
    raw = replace(dialect, quotes=False)
    raw_rows = raw.head(file)
    cells = [cell.strip() for _, row in raw_rows for cell in row if '"' in cell]
    if not cells:
        return raw if separator == "\t" else dialect
    # A writer that quotes leaves no cell with an odd number of quotes, unless the cell was cut at a
    # separator or a line end, and then the rows are uneven.
    _, evenness = usual_width(raw_rows)
    bare = [cell for cell in cells if not re.fullmatch(r'"(?:[^"]|"")*+"', cell)]
    if separator == "\t":
        return raw if bare and evenness >= usual_width(dialect.head(file))[1] else dialect
    lone = '"' in bare and not any(f'"{separator}"' in line for line in lines)
    return raw if lone and evenness > 0.8 and all(" " not in line.strip() for line in lines) else dialect
