"""A user's file as numbered lines of text. This is the only place where bytes are decoded."""

import codecs
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path, PurePath

import chardet

from jobs.errors import Refusal

# Unrestricted, detectors take Windows-1252 for its rarer neighbours.
LIKELY_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "cp1251", "gb18030", "cp932"),
)
DETECTION_BYTES = 4_000_000
# Room for the largest document with all its words, offsets and labels on one line of JSON.
LONGEST_LINE = 64_000_000
HEAD_LINES = 2000
HEAD_CHARACTERS = 500_000
HEAD_LINE_CHARACTERS = 2_000_000

NOT_TEXT = re.compile("[\0\ud800-\udfff]")
_FENCE = re.compile(r"```[a-z]*\s*")
_PACKAGES = {
    b"PK\x03\x04": "a zip archive or an Excel workbook; unpack it, or save the sheet as CSV",
    b"\xd0\xcf\x11\xe0": "an Excel or Word file; save it as CSV or plain text",
    b"\x1f\x8b": "a gzip archive; unpack it first",
    b"%PDF-": "a PDF; save its text as plain text",
    b"{\\rtf": "a rich text file; save it as plain text",
}

# Decoders work a block at a time, so bad bytes are marked in place to be refused with their own line.
codecs.register_error("leadline-mark", lambda error: ("\udcff", getattr(error, "end", 0)))


def quoted(value: object) -> str:
    """A user's value, made short and safe for a one-line message."""
    text = str(value)
    return repr(text if len(text) <= 40 else text[:40] + "…")


class TextFile:
    def __init__(self, path: Path, name: str, encoding: str | None) -> None:
        self.path = path
        self.name = name
        self.extension = PurePath(name).suffix.lower().lstrip(".")
        try:
            with path.open("rb") as stream:
                start = stream.read(DETECTION_BYTES)
        except OSError as error:
            raise self.refusal(None, f"it cannot be read ({error.strerror})") from error
        for signature, kind in _PACKAGES.items():
            if start.startswith(signature):
                raise self.refusal(None, f"this is {kind}")
        encoding = encoding or chardet.detect(
            start, max_bytes=DETECTION_BYTES, include_encodings=LIKELY_ENCODINGS, compat_names=False
        ).get("encoding")
        if not encoding:
            raise self.refusal(None, "this is not a text file; if it is, name its encoding with --encoding")
        # UTF-8 reads ASCII alike, and also the accents that may come after the part examined.
        self.encoding: str = "utf-8" if encoding == "ascii" else encoding

    def refusal(self, line: int | None, cause: str) -> Refusal:
        place = f"{self.name}, line {line}" if line else self.name
        return Refusal(" ".join(f"{place}: {cause}.".splitlines()))

    def lines(self) -> Iterator[tuple[int, str]]:
        """Each line with its number and its own line end. A Markdown fence around the file is blanked."""
        fenced = False
        for number, line in self._decoded_lines():
            if number == 1:
                line = line.lstrip("\ufeff")
                fenced = bool(_FENCE.fullmatch(line))
            yield number, "\n" if fenced and _FENCE.fullmatch(line) else line

    def _decoded_lines(self) -> Iterator[tuple[int, str]]:
        try:
            with self.path.open(encoding=self.encoding, errors="leadline-mark", newline="") as stream:
                for number, line in enumerate(iter(lambda: stream.readline(LONGEST_LINE), ""), 1):
                    if len(line) == LONGEST_LINE:
                        raise self.refusal(number, f"the line is longer than {LONGEST_LINE:,} characters")
                    if found := NOT_TEXT.search(line):
                        what = "a NUL character" if found[0] == "\0" else "bytes that are not valid"
                        raise self.refusal(
                            number,
                            f"read as {self.encoding} it has {what}; name the encoding with --encoding",
                        )
                    yield number, line
        except (LookupError, ValueError) as error:
            cause = f"it cannot be read as {quoted(self.encoding)}; give --encoding a name such as utf-8"
            raise self.refusal(None, cause) from error
        except OSError as error:
            raise self.refusal(None, f"it cannot be read ({error.strerror})") from error

    @cached_property
    def head(self) -> list[str]:
        """The first lines, from which the layout is recognised."""
        lines = []
        characters = filled = 0
        for _, line in self.lines():
            lines.append(line[:HEAD_LINE_CHARACTERS])
            characters += len(line)
            filled += bool(line.strip())
            if filled >= HEAD_LINES or characters >= HEAD_CHARACTERS:
                break
        return lines
