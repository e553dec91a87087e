"""The objects of a JSON file, whether it has one a line, a list of them, or is indented."""

import json
import math
import re
from collections.abc import Iterator
from typing import Any

from corpus.formats.textfile import LONGEST_LINE, NOT_TEXT, TextFile

DEEPEST_NESTING = 32
# pandas and Python write NaN for a missing value.
_DECODER = json.JSONDecoder(parse_constant=lambda name: None if name == "NaN" else math.inf, strict=False)
_BETWEEN_OBJECTS = re.compile(r"[\s,\ufeff]*")


def json_rows(file: TextFile) -> Iterator[tuple[int, dict[str, Any]]]:
    first = next((line.strip() for line in file.head if line.strip()), "")
    if first.startswith("[") or first.endswith(("{", "[", ",")):
        yield from _whole_file(file)
        return
    for number, line in file.lines():
        yield from _objects(file, number, line)


def parse_object(file: TextFile, line: int, text: str) -> dict[str, Any]:
    """The JSON object in one cell of a table."""
    return {key: value for _, row in _objects(file, line, text) for key, value in row.items()}


def _whole_file(file: TextFile) -> Iterator[tuple[int, dict[str, Any]]]:
    lines = []
    size = 0
    for _, line in file.lines():
        lines.append(line.rstrip("\r\n"))
        if (size := size + len(line)) > LONGEST_LINE:
            cause = f"a JSON list may have {LONGEST_LINE:,} characters; save it with one object a line"
            raise file.refusal(None, cause)
    text = "\n".join(lines).rstrip()
    if text.lstrip().startswith("["):
        if not text.endswith("]"):
            raise file.refusal(len(lines), "the JSON list is not closed; if this is not JSON, use --format")
        text = text[:-1].replace("[", " ", 1)
    yield from _objects(file, 1, text)


def _objects(file: TextFile, first_line: int, text: str) -> Iterator[tuple[int, dict[str, Any]]]:
    line, start, end = first_line, 0, 0
    while (gap := _BETWEEN_OBJECTS.match(text, end)) and gap.end() < len(text):
        line += text.count("\n", start, gap.end())
        start = gap.end()
        try:
            row, end = _DECODER.raw_decode(text, start)
        except json.JSONDecodeError as error:
            at = first_line + text.rstrip().count("\n", 0, error.pos)
            raise file.refusal(
                at, f"this is not valid JSON ({error.msg.removesuffix(' at')}); see --format"
            ) from error
        except (RecursionError, ValueError) as error:
            raise file.refusal(line, "the JSON is nested too deeply or has too long a number") from error
        if not isinstance(row, dict):
            raise file.refusal(line, 'each row must be a JSON object such as {"text": "..."}')
        if fault := _unstorable(row, 0):
            raise file.refusal(line, fault)
        yield line, row


def _unstorable(value: Any, depth: int) -> str | None:
    """Why a value that is legal JSON would fail later, in the database or an export."""
    if isinstance(value, str):
        return "a string holds a NUL or half of a surrogate pair" if NOT_TEXT.search(value) else None
    if isinstance(value, float):
        return None if math.isfinite(value) else "a number is infinite"
    if isinstance(value, list | dict):
        if depth > DEEPEST_NESTING:
            return f"the JSON is nested more than {DEEPEST_NESTING} deep"
        for item in [*value, *value.values()] if isinstance(value, dict) else value:
            if fault := _unstorable(item, depth + 1):
                return fault
    return None
