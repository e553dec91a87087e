"""What all readers share."""

from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Iterator

from corpus.formats.records import ReadOptions, Record
from corpus.formats.textfile import TextFile
from jobs.errors import Refusal

LINES_LISTED = 50


class Unsettled(Refusal):
    """How to read a file could not be settled. Its columns, if they were found, let the user choose."""

    def __init__(self, message: str, columns: list[str]) -> None:
        super().__init__(message)
        self.columns = columns


class Oddities:
    """Rows worth a warning, counted by kind during one pass."""

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()
        self._lines: defaultdict[str, list[int]] = defaultdict(list)

    def add(self, line: int, what: str) -> None:
        """`what` follows "3 rows", so write it in the past tense, which also suits "1 row"."""
        self._counts[what] += 1
        if self._counts[what] <= LINES_LISTED:
            self._lines[what].append(line)

    def sentences(self) -> Iterator[str]:
        for what, count in self._counts.items():
            plural = "s" if count > 1 else ""
            lines = ", ".join(map(str, self._lines[what])) + (" and more" if count > LINES_LISTED else "")
            yield f"{count:,} row{plural} {what} (line{plural} {lines})"


class Reading(ABC):
    """How one file is read. Making one looks only at the file's head; `records` reads it all."""

    format: str

    def __init__(self, file: TextFile, options: ReadOptions) -> None:
        self.file = file
        self.options = options
        self.name = file.name
        self.encoding = file.encoding
        self.task: str | None = None
        self.columns: list[str] = []
        self.text_column: str | None = None
        self.label_column: str | None = None
        self.is_table = False
        self._layout_notes: list[str] = []
        self._row_notes: list[str] = []
        if not options.encoding and not file.encoding.startswith("utf"):
            self._layout_notes.append(
                f"it was read as {file.encoding}; if letters look wrong, use --encoding"
            )
        try:
            self._recognise()
        except Refusal as refusal:
            raise Unsettled(str(refusal), self.columns) from None

    @property
    def notes(self) -> list[str]:
        """Warnings for the user, complete after one full pass."""
        return [f"{self.name}: {note}." for note in self._layout_notes + self._row_notes]

    def records(self) -> Iterator[Record]:
        oddities = Oddities()
        record = None
        for record in self._read(oddities):
            if not record.text.strip():
                oddities.add(record.line, "had no text")
            yield record
        if record is None:
            raise self.file.refusal(None, "it holds no documents")
        self._row_notes = list(oddities.sentences())

    @abstractmethod
    def _recognise(self) -> None:
        """Settle the task and the columns, or refuse."""

    @abstractmethod
    def _read(self, oddities: Oddities) -> Iterator[Record]: ...
