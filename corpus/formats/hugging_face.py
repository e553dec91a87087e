"""Rows for Hugging Face's `datasets`, where each column must have one type."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from itertools import islice
from tempfile import TemporaryFile
from typing import IO, Any

import orjson

from corpus.formats.arrow import apart
from corpus.formats.csv_export import META_COLUMN, MORE_COLUMN
from corpus.formats.extras import extras_of
from corpus.formats.json_rows import Row
from corpus.formats.json_text import json_line, to_json
from corpus.formats.outlet import Outlet
from corpus.formats.records import Record, Shape

ROWS_A_GROUP = 2000
NO_LABEL = -1


def _label_field(shape: Shape) -> str:
    return {"words": "ner_tags", "outputs": "output"}.get(
        shape.task, "labels" if shape.multilabel else "label"
    )


def _row(record: Record, shape: Shape) -> Row:
    row: Row = {"id": record.id, "text": record.text}
    if shape.task == "words":
        offsets = record.word_offsets()
        undecided = [None] * len(offsets)
        row["tokens"] = [record.text[start:end] for start, end in offsets]
        row |= {
            "ner_tags": record.labels or undecided,
            "offsets": offsets,
            "sources": record.sources or undecided,
        }
    else:
        row |= {_label_field(shape): record.document_label, "source": record.source}
    return row | {META_COLUMN: to_json(record.meta), MORE_COLUMN: to_json(extras_of(record))}


def write_rows(shape: Shape, records: Iterable[Record]) -> Iterator[str]:
    """JSON Lines has no place for a list of names, so labels are written as names."""
    return (json_line(_row(record, shape)) for record in records)


def write_parquet(shape: Shape, records: Iterable[Record]) -> Iterator[bytes]:
    """Labels are numbers, with their names where `datasets` looks for them."""
    with TemporaryFile() as lines:
        lines.write(json.dumps(asdict(shape)).encode() + b"\n")
        lines.writelines(to_json(_row(record, shape)).encode() + b"\n" for record in records)
        lines.seek(0)
        yield from apart(parquet_of, lines)


def parquet_of(lines: IO[bytes]) -> Iterator[bytes]:
    """The first line is the shape, and the others are rows."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    shape = Shape(**json.loads(lines.readline()))
    field, prefixes = _label_field(shape), ("B-", "I-") if shape.task == "words" and shape.spans else ("",)
    names = [shape.background] if shape.background else []
    names += [prefix + label for label in shape.labels for prefix in prefixes]
    numbers: dict[str | None, int] = {name: number for number, name in enumerate(names)}
    numbers[None] = NO_LABEL
    text, number, is_list = pa.string(), pa.int64(), shape.task == "words" or shape.multilabel
    types = {"id": text, "text": text}
    if shape.task == "words":
        types |= {"tokens": pa.list_(text), field: pa.list_(number)}
        types |= {"offsets": pa.list_(pa.list_(number)), "sources": pa.list_(text)}
    else:
        types |= {
            field: text if shape.task == "outputs" else pa.list_(number) if is_list else number,
            "source": text,
        }
    feature: Any = {"names": names, "_type": "ClassLabel"}
    features = {field: {"feature": feature, "_type": "Sequence"} if is_list else feature}
    metadata = {} if shape.task == "outputs" else {"huggingface": to_json({"info": {"features": features}})}
    schema = pa.schema(types | {META_COLUMN: text, MORE_COLUMN: text}, metadata)
    outlet, rows = Outlet(), map(orjson.loads, lines)
    with pq.ParquetWriter(outlet, schema) as writer:
        while group := list(islice(rows, ROWS_A_GROUP)):
            for row in group if shape.task != "outputs" else ():
                label = row[field]
                row[field] = label and [numbers[tag] for tag in label] if is_list else numbers[label]
            writer.write_table(pa.Table.from_pylist(group, schema))
            yield outlet.drain()
    yield outlet.drain()
