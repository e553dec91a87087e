"""CoNLL-U, the ten-column format of Universal Dependencies."""

from collections.abc import Iterator, Sequence

from conllu.parser import DEFAULT_FIELDS, parse_comment_line

from corpus.formats.columns import chosen_column
from corpus.formats.reading import Oddities, Reading
from corpus.formats.records import Record, place_words
from corpus.formats.word_lines import blocks

FIELDS = [field.upper() for field in DEFAULT_FIELDS]


def looks_like_conllu(lines: Sequence[str]) -> bool:
    rows = [line.strip().split("\t") for line in lines if line.strip() and not line.startswith("#")][:2]
    return (
        bool(rows)
        and rows[0][0].partition("-")[0] == "1"
        and all(len(row) == len(FIELDS) and (row[6] == "_" or row[6].isdigit()) for row in rows)
        and (lines[0].startswith("#") or any("_" in row for row in rows))
    )


class ConlluReading(Reading):
    format = "conllu"

    def _recognise(self) -> None:
        self.task = "words"
        self.columns = list(FIELDS)
        text, label = self.options.text_column, self.options.label_column
        self.text_column = chosen_column(self.file, FIELDS, text or "FORM", "--text-column")
        if label != "":
            self.label_column = chosen_column(self.file, FIELDS, label or "UPOS", "--label-column")

    def _read(self, oddities: Oddities) -> Iterator[Record]:
        for block in blocks(self.file):
            comments: dict[str, str | None] = {}
            rows = []
            for number, line in block:
                if line.lstrip().startswith("#"):
                    comments.update(parse_comment_line(line))
                    continue
                cells = [cell.strip() for cell in line.strip().split("\t" if "\t" in line else None)]
                if len(cells) != len(FIELDS) or not all(cells):
                    cause = f"CoNLL-U needs 10 filled columns, not {sum(map(bool, cells))}; see --format"
                    raise self.file.refusal(number, cause)
                # Ranges (1-2) and empty nodes (1.1) are not words.
                if cells[0].isdigit():
                    rows.append(dict(zip(FIELDS, cells, strict=True)))
            if rows:
                yield self._record(block[0][0], comments, rows)

    def _record(self, line: int, comments: dict[str, str | None], rows: list[dict[str, str]]) -> Record:
        text, offsets = place_words([row[self.text_column or "FORM"] for row in rows], comments.get("text"))
        if text == comments.get("text"):  # else contractions were expanded, and the original stays in meta
            del comments["text"]
        record = Record(text, comments.pop("sent_id", None), comments, line, offsets)
        if column := self.label_column:
            record.labels = [None if row[column] == "_" else row[column] for row in rows]
        return record
