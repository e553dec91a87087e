"""A Parquet file's rows, as JSON Lines."""

import json
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from functools import cached_property
from typing import IO, Any

from corpus.formats.archives import too_large
from corpus.formats.arrow import apart
from corpus.formats.json_words import named_tags
from corpus.formats.messages import refusal
from corpus.formats.records import Malformed
from corpus.formats.textfile import Openable, TextFile
from jobs.errors import Refusal

PARQUET_START = b"PAR1"
ROWS_A_BATCH = 512
MOST_BATCH_BYTES = 200_000_000
REMEMBERED_BYTES = 3_000_000
_ENCODER = json.JSONEncoder(
    ensure_ascii=False, default=lambda value: None if isinstance(value, bytes) else str(value)
)


class ParquetFile(TextFile):
    kind, unit = "Parquet", "row"

    def __init__(self, path: Openable, name: str, allowed: int) -> None:
        super().__init__(path, name, "utf-8")
        self.extension, self._allowed = "jsonl", allowed

    def _decoded(self, overrun: int) -> Iterator[str]:
        """Recognising a file reads its start several times, so that part is converted only once."""
        yield from map(bytes.decode, self._start)
        if (to_skip := sum(map(len, self._start))) > REMEMBERED_BYTES:
            for chunk in self._converted():
                yield chunk[to_skip:].decode()
                to_skip = max(0, to_skip - len(chunk))

    @cached_property
    def _start(self) -> list[bytes]:
        start, size = [], 0
        with closing(self._converted()) as chunks:
            for chunk in chunks:
                start.append(chunk)
                if (size := size + len(chunk)) > REMEMBERED_BYTES:
                    break
        return start

    def _converted(self) -> Generator[bytes, None, None]:
        with (
            self.path.open("rb") as stream,
            closing(apart(json_lines, stream, self.name, self._allowed)) as chunks,
        ):
            names, _, rows = next(chunks).partition(b"\n")
            self.tag_names = json.loads(names)
            yield rows
            yield from chunks


def json_lines(stream: IO[bytes], name: str, allowed: int) -> Iterator[bytes]:
    """The first line holds the names of numbered labels, and the others are rows."""
    import pyarrow as pa

    damage = (pa.ArrowException, OSError, ValueError, OverflowError, TypeError, RecursionError, KeyError)
    try:
        yield from _batches_of(stream, name, allowed)
    except Malformed as fault:
        raise refusal(name, str(fault)) from None
    except Refusal:
        raise
    except damage as error:
        raise refusal(name, "this Parquet file is damaged") from error


def _batches_of(stream: IO[bytes], name: str, allowed: int) -> Iterator[bytes]:
    import pyarrow.parquet as pq

    metadata = pq.read_metadata(stream)
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    columns = [group.column(index) for group in groups for index in range(group.num_columns)]
    if sum(max(column.total_uncompressed_size, 2 * column.num_values) for column in columns) > allowed:
        raise too_large(name, allowed)
    # A repeated text is stored once. It stays so until its copies have been counted.
    repeated = {
        c.path_in_schema for c in columns if c.has_dictionary_page and c.physical_type == "BYTE_ARRAY"
    }
    file = pq.ParquetFile(stream, read_dictionary=list(repeated))
    names, size = _class_names(metadata.metadata or {}), 0
    yield json.dumps(names).encode() + b"\n"
    for batch in file.iter_batches(ROWS_A_BATCH, use_threads=False):
        expanded = sum(map(_expanded_size, batch.columns))
        if (size := size + expanded) > allowed or expanded > MOST_BATCH_BYTES:
            raise too_large(name, allowed if size > allowed else MOST_BATCH_BYTES)
        rows = batch.to_pylist()
        for row in rows:
            row.update({field: named_tags(row[field], names[field]) for field in names if field in row})
        yield "".join(_ENCODER.encode(row) + "\n" for row in rows).encode()


def _expanded_size(array: Any) -> int:
    import pyarrow as pa
    import pyarrow.compute as pc

    if pa.types.is_dictionary(array.type) and not pa.types.is_primitive(array.type.value_type):
        return len(array) + (pc.sum(pc.binary_length(array.dictionary).take(array.indices)).as_py() or 0)
    if pa.types.is_map(array.type):
        return _expanded_size(array.keys) + _expanded_size(array.items)
    if pa.types.is_nested(array.type):
        parts = array.flatten()
        return len(array) + sum(map(_expanded_size, parts if isinstance(parts, list) else [parts]))
    return int(array.nbytes)


def _class_names(metadata: dict[bytes, bytes]) -> dict[str, list[str]]:
    """Hugging Face keeps the names of numbered labels in the file's metadata."""
    found = {}
    with suppress(ValueError, LookupError, TypeError, AttributeError):
        for field, feature in json.loads(metadata[b"huggingface"])["info"]["features"].items():
            inner = feature[0] if isinstance(feature, list) else feature.get("feature", feature)
            if isinstance(inner.get("names"), list):
                found[field] = [str(name) for name in inner["names"]]
    return found
