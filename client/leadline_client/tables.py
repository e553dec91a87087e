"""Rows as pandas and `datasets` objects. Each library is imported only when it is asked for."""

import json
from collections.abc import Iterable, Sequence
from contextlib import suppress
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from datasets import Dataset
    from pandas import DataFrame

Row = dict[str, Any]
META_PREFIX = "meta."
NO_LABEL = -1


def to_pandas(rows: Iterable[Row]) -> "DataFrame":
    pandas = _library("pandas")

    def series(cells: list[Any]) -> Any:
        kinds = set(map(type, cells)) - {type(None)}
        if kinds in ({int}, {bool}) and None in cells:  # a gap would make floats of integers, and round them
            with suppress(OverflowError, TypeError):
                return pandas.Series(cells, dtype="Int64" if int in kinds else "boolean")
            return pandas.Series(cells, dtype=object)
        return pandas.Series(cells)

    return pandas.DataFrame({name: series(cells) for name, cells in _columns(rows).items()})


def to_dataset(rows: Iterable[Row], label_names: Sequence[str]) -> "Dataset":
    """Labels are numbered in the order of `label_names`, and an undecided one is -1."""
    datasets, arrow = _library("datasets"), import_module("pyarrow")
    columns, features = _columns(rows), {}
    for name in columns.keys() & {"label", "labels"}:
        numbered, names, is_list = _numbered(columns[name], label_names)
        if names:
            columns[name] = numbered
            kind = datasets.ClassLabel(names=names)
            features[name] = datasets.Sequence(kind) if is_list else kind

    def array(cells: list[Any]) -> Any:
        try:
            return arrow.array(cells)
        except (arrow.ArrowException, OverflowError):  # a column has one type, and metadata need not
            return arrow.array([cell if isinstance(cell, str | None) else json.dumps(cell) for cell in cells])

    table = arrow.table({name: array(cells) for name, cells in columns.items()})
    kinds = datasets.Features({**datasets.Features.from_arrow_schema(table.schema), **features})
    return datasets.Dataset(table.cast(kinds.arrow_schema), info=datasets.DatasetInfo(features=kinds))


def _numbered(cells: list[Any], label_names: Sequence[str]) -> tuple[list[Any], list[str], bool]:
    numbers = {name: number for number, name in enumerate(label_names)}
    is_list = any(isinstance(cell, list) for cell in cells)

    def number(name: str | None) -> int:
        return NO_LABEL if name is None else numbers.setdefault(name, len(numbers))

    numbered = [cell and list(map(number, cell)) if is_list else number(cell) for cell in cells]
    return numbered, list(numbers), is_list


def _columns(rows: Iterable[Row]) -> dict[str, list[Any]]:
    """Each field of the metadata gets a column such as `meta.week`, which a push reads back."""
    rows = list(rows)
    fields = dict.fromkeys(["id", "text", *(field for row in rows for field in row if field != "meta")])
    inner = dict.fromkeys(field for row in rows for field in row["meta"])
    return {field: [row.get(field) for row in rows] for field in fields} | {
        META_PREFIX + field: [row["meta"].get(field) for row in rows] for field in inner
    }


def _library(name: str) -> Any:
    try:
        return import_module(name)
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(f"This needs {name}: pip install {name}", name=name) from error
