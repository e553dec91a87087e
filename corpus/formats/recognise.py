"""Which format a file is in. Its contents decide, and its extension only settles a tie."""

import re
from collections import Counter

from corpus.formats import values
from corpus.formats.conll import OWN_HEADINGS, word_rows
from corpus.formats.conllu import looks_like_conllu
from corpus.formats.csv_layout import all_single_words
from corpus.formats.dialect import find_dialect, usual_width
from corpus.formats.grid import Grid
from corpus.formats.other_tools import is_brat, unsupported
from corpus.formats.records import ReadOptions
from corpus.formats.textfile import TextFile

_JSON_START = re.compile(r'(?:\[\s*)?\{\s*["}]')
_MARKUP_START = re.compile(r"<\?xml|<!doctype|<html|<view>", re.IGNORECASE)
_CONLL_EXTENSIONS = ("conll", "iob", "iob2", "bio")


def recognise_format(file: TextFile, options: ReadOptions) -> str:
    start = "".join(file.head[:50]).lstrip()[:1000]
    if _JSON_START.match(start) or (
        file.extension in ("json", "jsonl", "ndjson") and start.startswith(("{", "["))
    ):
        return "jsonl"
    if _MARKUP_START.match(start):
        raise file.refusal(
            1, "this is XML or HTML; save it as CSV, or use --format text for a document a line"
        )
    if is_brat(file.head):
        raise file.refusal(1, unsupported("a brat annotation file"))
    if start.startswith((*OWN_HEADINGS.values(), "-DOCSTART- ", "-DOCSTART-\t")):
        return "conll"
    if looks_like_conllu(file.head) or (file.extension == "conllu" and start.startswith("# ")):
        return "conllu"
    grid = Grid(file, find_dialect(file), options)
    delimited = "tsv" if grid.dialect.separator == "\t" else "csv"
    named = file.extension in ("csv", "tsv", "tab")
    if grid.dialect.hinted or (grid.has_known_header and _header_fits(grid, named)):
        return delimited
    is_even = _has_even_columns(grid, named)
    if (delimited == "tsv" or not is_even) and _has_a_word_a_line(file, grid):
        return "conll"
    if is_even or (named and _is_one_quoted_column(grid)):
        return delimited
    if named and len(grid.columns) > 1 and _has_column_of_labels(grid):
        return delimited  # uneven, so its reader will name the row at fault
    return "text"


def _header_fits(grid: Grid, named: bool) -> bool:
    """A line of prose can begin "Review, ..."; a real header has rows of its own width below it."""
    if len(grid.columns) == 1:
        return named or grid.columns[0].casefold() == "text"
    return named or 2 * sum(len(cells) >= len(grid.columns) for _, cells in grid.body) >= len(grid.body)


def _has_even_columns(grid: Grid, named: bool) -> bool:
    width, share = usual_width(grid.body)
    if width < 2 or share < 0.8:
        return False
    if grid.dialect.separator == "\t":
        return all(values.filled(cells) for cells in list(grid.sample.values())[:2])
    # Sentences can have a comma each, but then a space follows it and nothing after it repeats.
    return _has_column_of_labels(grid) or (not grid.dialect.padded and (named or len(grid.body) > 1))


def _has_column_of_labels(grid: Grid) -> bool:
    return any(
        2 * len(values.filled(cells)) > len(cells)
        and (values.are_categories(cells) or values.are_numbers(cells))
        for cells in grid.sample.values()
    )


def _is_one_quoted_column(grid: Grid) -> bool:
    return all(len(cells) == 1 for _, cells in grid.body) and any(line[:1] == '"' for line in grid.file.head)


def _has_a_word_a_line(file: TextFile, grid: Grid) -> bool:
    tabbed, rows = word_rows(file.head)
    expected = file.extension in _CONLL_EXTENSIONS
    if not rows:
        return expected
    width, count = Counter(map(len, rows)).most_common(1)[0]
    even = [row for row in rows if len(row) == width]
    if count < 0.6 * len(rows) or not all_single_words([row[0] for row in even]):
        return False
    tags = [row[-1] for row in even]
    if width > 1 and values.are_word_tags(tags):
        return True
    if count < 0.9 * len(rows) or not all(all_single_words(column) for column in zip(*even, strict=True)):
        return False
    has_breaks = 0 < 2 * grid.blank_rows < len(rows)
    if width == 1:
        # Lines of Chinese have no spaces either, but they are longer than words.
        return expected or (has_breaks and values.mean_words(tags) < 4)
    if expected or (has_breaks and (tabbed or values.are_categories(tags))):
        return True
    if tabbed and width == 2 and not grid.header and values.are_categories(tags):
        cause = "a line could be a word or a document; choose with --format conll or --format tsv"
        raise file.refusal(grid.first_line, cause)
    return False
