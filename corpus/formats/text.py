"""Plain text: a document a line."""

from collections.abc import Iterator

from corpus.formats.reading import Oddities, Reading
from corpus.formats.records import Record


class TextReading(Reading):
    format = "text"

    def _recognise(self) -> None:
        if self.options.text_column or self.options.label_column:
            raise self.file.refusal(
                None, "read as plain text it has no columns; name its format with --format"
            )

    def _read(self, oddities: Oddities) -> Iterator[Record]:
        for number, line in self.file.lines():
            if line.strip():
                yield Record(line.rstrip("\r\n"), line=number)
