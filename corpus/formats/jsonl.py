"""JSON Lines: the format that holds everything, so that an export reads back without loss."""

import json
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from corpus.formats import columns, names, values
from corpus.formats.dialect import MOST_COLUMNS
from corpus.formats.json_rows import json_rows
from corpus.formats.json_words import WORD_FIELDS, WORD_LABEL_FIELDS, read_words
from corpus.formats.other_tools import tool_of_fields, unsupported
from corpus.formats.reading import Oddities, Reading
from corpus.formats.records import Record

SAMPLE_ROWS = 200
_OWN_FIELDS = ("id", "meta", "offsets", "sources", "source", "flagged", "prediction", "confidence")
# Legal in JSON strings, but many programs split lines at them.
_LINE_SEPARATORS = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}


class JsonlReading(Reading):
    format = "jsonl"

    def _recognise(self) -> None:
        head = list(islice(self._rows(), min(SAMPLE_ROWS, len(self.file.head))))
        if not head:
            raise self.file.refusal(None, "it holds no documents")
        rows = [row for _, row in head]
        fields = list(dict.fromkeys(field for row in rows for field in row))[:MOST_COLUMNS]
        self.columns = [field for field in fields if field not in _OWN_FIELDS]
        lists = [field for field in fields if any(isinstance(row.get(field), list) for row in rows)]
        sample = {
            field: [_spelt(row.get(field)) for row in rows]
            for field in self.columns
            if not any(isinstance(row.get(field), list | dict) for row in rows)
        }
        self._words_field = names.find(lists, WORD_FIELDS)
        if choice := self.options.text_column:
            self.text_column = columns.chosen_column(self.file, fields, choice, "--text-column")
            if self.text_column in lists:
                self._words_field = self.text_column
        else:
            self.text_column = columns.text_by_name(sample) or self._words_field
        if choice := self.options.label_column:
            self.label_column = columns.chosen_column(self.file, fields, choice, "--label-column")
        elif choice is None:
            self.label_column = self._find_label(columns.without(sample, self.text_column), lists)
        self._labels_words = self.label_column in lists
        rest = columns.without(sample, self.text_column, self.label_column)
        self.text_column = self.text_column or columns.text_by_values(self.file, head[0][0], rest)
        if self.text_column is None:
            cause = f"no field holds the text; choose among {columns.listed(fields)} with --text-column"
            raise self.file.refusal(head[0][0], cause)

        document_labels = sample.get(self.label_column or "")
        if self._words_field and not values.filled(document_labels or ()):
            self.task = "words"
        elif document_labels or "prediction" in fields:
            self.task = "documents"
        if not self.label_column and choice is None and (spare := columns.label_candidates(rest, True)):
            self._layout_notes.append(columns.label_hint(spare))

    def _find_label(self, sample: columns.Sample, lists: list[str]) -> str | None:
        if self._words_field:
            return names.find(lists, WORD_LABEL_FIELDS) or names.find(sample, ["label"])
        # A list of labels is chosen only to be refused: dropping it into the metadata would hide it.
        return columns.label_by_name(sample) or names.find(lists, ["labels", "label"])

    def _rows(self) -> Iterator[tuple[int, dict[str, Any]]]:
        for line, row in json_rows(self.file):
            if self.options.label_column != "" and (tool := tool_of_fields(row)):
                raise self.file.refusal(line, unsupported(tool))
            yield line, row

    def _read(self, oddities: Oddities) -> Iterator[Record]:
        for line, row in self._rows():
            yield self._record(line, row)

    def _record(self, line: int, row: dict[str, Any]) -> Record:
        """Take the known fields out of the row. What is left of it is metadata."""
        words_field = self._words_field or "words"
        text_field = "text" if self.text_column in (None, words_field) else self.text_column
        text = self._take(line, row, text_field)
        record = Record(text or "", line=line, id=self._take(line, row, names.find(row, ["id"])) or None)
        reads_labels = self.options.label_column != ""
        if isinstance(row.get(words_field), list):
            labels_field = self.label_column if self._labels_words else "labels"
            read_words(self.file, record, row, text, words_field, labels_field if reads_labels else None)
        elif text is None:
            raise self.file.refusal(line, f'there is no "{text_field}"; name the field with --text-column')
        elif self._labels_words and row.get(self.label_column or ""):
            cause = f'"{self.label_column}" is a list, but there is no "words" list for it to label'
            raise self.file.refusal(line, cause)
        if reads_labels:
            label_field = "label" if self._labels_words else self.label_column or "label"
            record.label = (self._take(line, row, label_field) or "").strip() or None
            record.source = values.as_source(row.get("source")) if record.label else None
            if record.source or row.get("source") is None:  # any other source is the user's own metadata
                row.pop("source", None)
        if isinstance(row.get("flagged"), bool | None):
            record.flagged = row.pop("flagged", None)
        if "prediction" in row:
            prediction, confidence = self._take(line, row, "prediction"), self._take(line, row, "confidence")
            values.set_prediction(self.file, record, prediction, confidence)
        meta = row.pop("meta", None) if isinstance(row.get("meta"), dict | None) else None
        record.meta = row | (meta or {})
        return record

    def _take(self, line: int, row: dict[str, Any], field: str | None) -> str | None:
        value = None if field is None else row.pop(field, None)
        if isinstance(value, list | dict):
            raise self.file.refusal(line, f'"{field}" must be one string or number, not a list or an object')
        return None if value is None else _spelt(value)


def _spelt(value: Any) -> str:
    if isinstance(value, float) and value.is_integer():
        value = int(value)  # pandas turns a column of integers into floats when one is missing
    return "" if value is None else value if isinstance(value, str) else json.dumps(value)


def write_jsonl(task: str, records: Iterable[Record]) -> Iterator[str]:
    for record in records:
        row: dict[str, Any] = {"id": record.id, "text": record.text, "meta": record.meta}
        if task == "words":
            labelled = list(record.labelled_words())
            row["words"] = [word for word, _, _ in labelled]
            row["offsets"] = record.word_offsets()
            row["labels"] = [label for _, label, _ in labelled]
            row["sources"] = [source for _, _, source in labelled]
        else:
            row |= {"label": record.label, "source": record.source}
        if record.flagged is not None:
            row["flagged"] = record.flagged
        if record.prediction is not None or record.confidence is not None:
            row |= {"prediction": record.prediction, "confidence": record.confidence}
        yield json.dumps(row, ensure_ascii=False).translate(_LINE_SEPARATORS) + "\n"
