"""doccano's JSON Lines, in its old and new shapes, and other rows that list their spans."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from corpus.formats import columns, names
from corpus.formats.extras import label_list, objects, single
from corpus.formats.json_rows import Row, fields_of
from corpus.formats.json_text import json_line
from corpus.formats.json_words import WORD_FIELDS
from corpus.formats.marked import decided_marks, own_field
from corpus.formats.marks import OWN_FIELD, Marks, Relation, apply_marks, restore_own, restore_words
from corpus.formats.messages import quoted
from corpus.formats.reading import Oddities
from corpus.formats.records import Malformed, Record, Shape
from corpus.formats.spans import Locator, Span
from corpus.formats.tool_reading import Group, ToolReading, person, report_mismatches, with_meta

LABEL_FIELDS = ("entities", "spans", "label", "labels", "annotations", "cats")
_END_FIELDS = ({"start", "end"}, {"start_offset", "end_offset"})


def is_doccano(row: Row) -> bool:
    if isinstance(row.get("Comments"), list) or "annotation_approver" in row or OWN_FIELD in row:
        return True
    if any(_kind(row.get(field)) == "words" for field in LABEL_FIELDS):
        return True
    if not (row.keys().isdisjoint({*LABEL_FIELDS, *WORD_FIELDS}) and any(map(_are_spans, row.values()))):
        return False
    return not names.find((field for field in row if isinstance(row[field], str)), names.LABEL)


def _are_spans(given: Any) -> bool:
    """Plainly enough to be the labels, whatever their field is called."""
    first = given[0] if isinstance(given, list) and given else None
    if isinstance(first, dict):
        return "label" in first and any(ends <= first.keys() for ends in _END_FIELDS)
    return isinstance(first, list) and list(map(type, first)) == [int, int, str]


def _kind(labels: Any) -> str | None:
    """The task that a row's labels belong to, if there are any."""
    if not isinstance(labels, list):
        return "documents" if isinstance(labels, str) and labels else None
    if not labels:
        return None
    first = labels[0]
    is_span = isinstance(first, list) or (
        isinstance(first, dict) and first.keys() & {"start", "start_offset"}
    )
    return "words" if is_span else "documents"


class DoccanoReading(ToolReading):
    format = "doccano"

    def _recognise(self) -> None:
        rows = self._sample()
        self._choose_text({key: row[key] for key in row if key not in LABEL_FIELDS} for row in rows)
        fields = [field for field in LABEL_FIELDS if any(field in row for row in rows)]
        fields = fields or list(dict.fromkeys(key for row in rows for key in row if _are_spans(row[key])))
        if choice := self.options.label_column:
            fields = [columns.chosen_column(self.file, fields_of(rows), choice, "--label-column")]
        self.columns += fields
        if choice != "":
            self._find_labels(fields or ["label"])

    def _find_labels(self, fields: list[str]) -> None:
        """An export holds every document, so the first one with a label may be far down."""
        self.label_column = fields[0]
        for _, row in self._rows():
            kinds = {_kind(row.get(field)): field for field in reversed(fields)}
            if kind := next(
                (kind for kind in (self.options.task, "words", "documents") if kind and kind in kinds), None
            ):
                self.label_column = kinds[kind]
                has_outputs = kind == "documents" and self.options.task == "outputs"
                self.task = self.task or ("outputs" if has_outputs else kind)
                return

    def _record(self, group: Group, oddities: Oddities) -> Record:
        [(line, row)] = group
        record, own = self._start(line, row, row.pop("id", None)), row.pop(OWN_FIELD, None)
        labels = row.pop(self.label_column, None) if self.label_column else None
        locator = Locator(record.text)
        people = [] if labels is None else self._people(labels, row, locator)
        if labels == [] and self.task == "words" and not own:
            oddities.add(
                line, "had no spans and got read as all background; doccano writes unseen rows alike"
            )
        if labels == [] and self.task == "documents" and not own:
            oddities.add(line, "had an empty list of labels; doccano writes unseen rows alike")
        if self.label_column == "annotations" and any(s.label.isdigit() for one in people for s in one.spans):
            oddities.add(line, "had doccano's numbers for labels, which you can rename in Settings")
        restore_words(record, own)
        apply_marks(record, self.task, people, oddities)
        report_mismatches(record, locator, oddities)
        if self.options.label_column != "":
            restore_own(record, own)
        rest = {
            key: value
            for key, value in row.items()
            if value or key not in ("Comments", "annotation_approver", "relations")
        }
        record.meta = with_meta(rest, rest.pop("meta", None))
        return record

    def _people(self, labels: Any, row: Row, locator: Locator) -> list[Marks]:
        people: defaultdict[str, Marks] = defaultdict(Marks)
        by_id: dict[str | None, Span] = {}
        if _kind(labels) not in (None, "words" if self.task == "words" else "documents"):
            raise Malformed("some rows label spans and others whole documents")
        for entry in labels if isinstance(labels, list) else [labels]:
            given = _as_object(entry, self.task)
            marks = people[single(given, "user") or single(given, "annotator") or ""]
            label = given.get("label", given.get("type"))
            if self.task == "words":
                start, end = (given.get(f"{edge}_offset", given.get(edge)) for edge in ("start", "end"))
                marks.spans.append(span := locator.span(start, end, label, given.get("text")))
                by_id[single(given, "id")] = span
            elif self.task == "outputs":
                marks.choices = marks.choices or [single({"label": label}, "label") or ""]
            else:
                marks.choices = label_list([*(marks.choices or ()), label]) or None
        for name, marks in people.items():
            marks.annotator = person(name)
        found = list(people.values()) or [Marks(choices=None if self.task == "outputs" else [])]
        for relation in objects(row, "relations") if self.task == "words" else ():
            source, target = (by_id.get(single(relation, end) or "") for end in ("from_id", "to_id"))
            if source is None or target is None:
                raise Malformed("a relation names a span that the row does not have")
            found[0].relations.append(Relation(source, target, single(relation, "type") or ""))
        return found


def _as_object(entry: Any, task: str | None) -> Row:
    if isinstance(entry, dict):
        return entry
    if task != "words":
        return {"label": entry}
    if not isinstance(entry, list) or len(entry) != 3:
        raise Malformed(f"{quoted(entry)} is not a span of the form [start, end, label]")
    return dict(zip(("start", "end", "label"), entry, strict=True))


def write_doccano(shape: Shape, records: Iterable[Record]) -> Iterator[str]:
    """An undecided document has no label field, because an empty one would say that nothing applies."""
    for record in records:
        row: Row = {"id": record.id, "text": record.text}
        marks = decided_marks(record, shape)
        if marks and shape.task == "words" and shape.has_relations:
            ids = {span: number for number, span in enumerate(marks.spans, 1)}
            row["entities"] = [
                {"id": number, "label": span.label, "start_offset": span.start, "end_offset": span.end}
                for span, number in ids.items()
            ]
            row["relations"] = [
                {"id": number, "from_id": ids[source], "to_id": ids[target], "type": label}
                for number, (source, target, label) in enumerate(marks.relations, 1)
            ]
        elif marks:
            row["label"] = list(map(list, marks.spans)) if shape.task == "words" else marks.choices
        yield json_line(row | {"meta": record.meta} | own_field(record, shape))
