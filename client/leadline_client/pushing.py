"""Whatever holds a user's rows, as the JSON Lines that the server imports."""

import json
from collections.abc import Iterable, Iterator, Mapping
from datetime import date, time, timedelta
from decimal import Decimal
from pathlib import PurePath
from typing import IO, Any, NamedTuple
from uuid import UUID

from leadline_client.tables import META_PREFIX, NO_LABEL, Row

# A gap in these says "undecided". In any other column of a table, it says that the row has no such field.
NULLABLE = {"label", "labels", "output", "spans", "relations", "source"}
LARGEST_EXACT_FLOAT = 2**53


class Written(NamedTuple):
    rows: int
    has_late_labels: bool  # for whole texts, though the first row has none


def rows_in(given: Any) -> Iterator[Row]:
    """From dicts or texts, a pandas DataFrame, an Arrow table or a `datasets.Dataset`."""
    if isinstance(given, str | bytes | Mapping | PurePath):
        raise TypeError(f"Give a list of rows or a DataFrame, not one {type(given).__name__}.")
    if hasattr(given, "itertuples"):
        return map(_from_table, _pandas_rows(given))
    if hasattr(given, "to_pylist") and hasattr(given, "column_names"):
        return map(_from_table, given.to_pylist())
    if getattr(given, "features", None):
        return map(_from_table, _dataset_rows(given))
    return map(_as_row, given)


def id_of(value: Any) -> str:
    """As the server spells it. pandas turns a column of integers into floats when one is missing."""
    if type(value) is str:
        return value
    value = value if isinstance(value, int | float | None) else _plain(value)
    if value is None or value != value:
        return ""
    if isinstance(value, float) and abs(value) >= LARGEST_EXACT_FLOAT:
        raise ValueError(f"The id {value} is a float, which has lost its last digits. Give ids as strings.")
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def as_json(value: Any) -> Any:
    """As the server has it once it is pushed."""
    return json.loads(json.dumps(value, default=_plain), parse_constant=lambda _: None)


def write_rows(rows: Iterable[Row], file: IO[bytes]) -> Written:
    """The server reads NaN as null."""
    is_late, starts_bare = False, False
    encode, count = json.JSONEncoder(default=_plain, separators=(",", ":")).encode, 0
    for count, row in enumerate(rows, 1):
        if count == 1:
            # Without it, the server would take a lone field such as `channel` for the labels.
            row = row | {"meta": row.get("meta", {})}
            starts_bare = row.keys().isdisjoint({"label", "words", "tokens"})
        is_late = is_late or (starts_bare and isinstance(row.get("label"), str))
        try:
            if type(row.get("id", "")) not in (str, int):
                row = row | {"id": id_of(row["id"]) or None}
            file.write(encode(row).encode() + b"\n")
        except (TypeError, ValueError) as error:
            raise ValueError(f"Row {count} cannot be sent, so none was. {error}") from None
    file.flush()
    return Written(count, is_late)


def _as_row(row: Any) -> Row:
    if type(row) is dict:
        return row
    if isinstance(row, str):
        return {"text": row}
    if isinstance(row, Mapping):
        return dict(row)
    raise TypeError(f"A row is a dict or a text, and not {type(row).__name__}.")


def _pandas_rows(frame: Any) -> Iterator[Row]:
    named = [name for name in frame.index.names if name is not None and name not in frame.columns]
    frame = frame.reset_index(named) if named else frame
    names = list(map(str, frame.columns))
    if len(set(names)) < len(names):
        raise ValueError("Two columns have the same name.")
    # A column at a time, so that no integer passes through a float.
    columns = [column.astype(object).where(column.notna(), None).tolist() for _, column in frame.items()]
    return (dict(zip(names, cells, strict=True)) for cells in zip(*columns, strict=True))


def _dataset_rows(dataset: Any) -> Iterator[Row]:
    """Numbered labels get their names."""
    inner = {column: getattr(kind, "feature", kind) for column, kind in dataset.features.items()}
    classes = {column: kind.names for column, kind in inner.items() if hasattr(kind, "int2str")}

    def named(value: Any, names: list[str]) -> Any:
        if isinstance(value, list):
            return [named(one, names) for one in value]
        return None if value in (None, NO_LABEL) else names[value]

    for row in dataset.with_format(None):
        yield row | {column: named(row[column], names) for column, names in classes.items()}


def _from_table(cells: Row) -> Row:
    row, meta = {}, {}
    for name, value in cells.items():
        if value is None and name not in NULLABLE:
            continue
        if name.startswith(META_PREFIX):
            meta[name.removeprefix(META_PREFIX)] = value
        else:
            row[name] = value
    return row | {"meta": row.get("meta", {}) | meta} if meta else row


def _plain(value: Any) -> Any:
    """For what JSON has no type of its own. Neither numpy nor pandas is imported to find out."""
    if type(value).__name__ in ("NAType", "NaTType"):
        return None
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, timedelta):
        return value.total_seconds()
    if isinstance(value, UUID | PurePath | Decimal):
        return str(value)
    if isinstance(value, set | frozenset):
        return sorted(value, key=str)
    if isinstance(value, Mapping):
        return dict(value)
    if hasattr(value, "tolist"):
        kind = getattr(getattr(value, "dtype", None), "kind", "")
        if kind in ("M", "m"):  # to the nanosecond, they would come out as bare integers
            value = value.astype("datetime64[us]" if kind == "M" else "timedelta64[us]")
        return _plain(plain) if isinstance(plain := value.tolist(), date | timedelta) else plain
    raise TypeError(f"JSON has no place for {type(value).__name__}.")
