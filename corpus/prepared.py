"""Queries that become SQL once. Every save runs several, and composing them afresh doubles its CPU time.

Django has no public way to do this, so it leans on the query compiler. tests/corpus/test_prepared.py checks
it against ordinary querysets, and must pass before Django is upgraded.
"""

from collections.abc import Callable
from copy import copy
from functools import cached_property
from typing import Any, Generic, TypeVar

from django.db import DEFAULT_DB_ALIAS, connections, models

Row = TypeVar("Row", bound=models.Model)


class Slot(models.Expression):
    """A place in a query for a value that is given, by this name, each time it runs."""

    def __init__(self, name: str, field: models.Field | None = None) -> None:
        super().__init__(field or models.BigIntegerField())
        self.name = name

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, tuple[Any, ...]]:
        return "%s", (self,)


class Prepared(Generic[Row]):
    def __init__(self, compose: Callable[[], models.QuerySet[Row]]) -> None:
        self.compose = compose

    @cached_property
    def rows(self) -> models.QuerySet[Row]:
        return self.compose()

    @cached_property
    def _compiled(self) -> tuple[Any, str, Any]:
        compiler = self.rows.all().query.get_compiler(DEFAULT_DB_ALIAS)
        return compiler, *compiler.as_sql()

    def __call__(self, **values: Any) -> list[Row]:
        template, sql, places = self._compiled
        connection = connections[DEFAULT_DB_ALIAS]
        parameters = [
            place.output_field.get_db_prep_value(values[place.name], connection)
            if isinstance(place, Slot)
            else place
            for place in places
        ]
        # Copies, because each thread has its own connection. Django still builds the objects.
        compiler, rows = copy(template), self.rows.all()
        compiler.connection, compiler.as_sql = connection, lambda: (sql, parameters)
        rows.query.get_compiler = lambda *arguments, **options: compiler  # type: ignore[method-assign]
        return list(rows)

    def first(self, **values: Any) -> Row | None:
        return next(iter(self(**values)), None)
