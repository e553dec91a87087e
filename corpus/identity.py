"""Which document a row is. It is one that the project has if both its id and its text are that document's.

A row with no id is always new. It gets a running number, which identifies it when it comes back in a file.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple

from django.db import connection

from corpus.formats import Record
from corpus.formats.reading import Oddities
from corpus.models import Document, Sentence, SourceFile

VALUES_A_QUERY = 900


class Name(NamedTuple):
    key: str
    given_id: str | None  # its file's id, where another document had that already


class Sorting:
    """One batch of a file's rows, as new documents and as ones that have been sent again."""

    def __init__(self, file: SourceFile, records: Sequence[Record], first_number: int) -> None:
        self.file, self._seen = file, _newest(file)
        ids = [record.id for record in records if record.id]
        holders = dict(self._documents("key", ids))
        self.new: list[Record] = list(records)
        self.resent: list[Record] = []
        self._known = self._by_id_and_text(ids, holders)
        if self._known or len(set(ids)) < len(ids):
            self._set_aside_resent(records)
        self.names = self._names(first_number, set(holders))

    @property
    def is_outdated(self) -> bool:
        """Whether another import has added documents since. Ask with the project locked."""
        return self._seen != _newest(self.file)

    def resent_by_document(self) -> dict[int, Record]:
        """Once the new ones are stored. Of several rows for one document, the last that has labels counts."""
        repeats = [
            record.id for record in self.resent if record.id and (record.id, record.text) not in self._known
        ]
        known = self._known | self._by_id_and_text(repeats, dict(self._documents("key", repeats)))
        rows: dict[int, Record] = {}
        for record in self.resent:
            pk = known[record.id or "", record.text]
            if pk not in rows or record.has_labels or not rows[pk].has_labels:
                rows[pk] = record
        return rows

    def report(self, oddities: Oddities) -> None:
        told = "had an id that belongs to another text, and got added with the file's name before the id"
        for name in self.names:
            if name.given_id:
                oddities.add(name.given_id, told)
        met = set()
        for record in self.resent:
            identity = record.id or "", record.text
            if identity in met or identity not in self._known:
                told = "repeated an earlier row's id and text, so the last one's labels were taken"
                oddities.add(identity[0], told)
            met.add(identity)

    def _set_aside_resent(self, records: Sequence[Record]) -> None:
        self.new, met = [], set(self._known)
        for record in records:
            (self.resent if (record.id, record.text) in met else self.new).append(record)
            if record.id:
                met.add((record.id, record.text))

    def _by_id_and_text(self, ids: list[str], holders: dict[str, int]) -> dict[tuple[str, str], int]:
        has_namesakes = bool(ids) and self.file.project.documents.filter(given_id__isnull=False).exists()
        # The document that bears the id itself comes last, and so wins.
        candidates = [*self._documents("given_id", ids if has_namesakes else []), *holders.items()]
        parts = defaultdict(list)
        for document, _, text in sorted(
            _select(Sentence, '"document_id", "id", "text"', "document_id", [pk for _, pk in candidates])
        ):
            parts[document].append(text)
        return {(identifier, "".join(parts[pk])): pk for identifier, pk in candidates}

    def _names(self, first_number: int, taken: set[str]) -> list[Name]:
        """A clashing id gets its file's name as a prefix and, if it still clashes, its number as a suffix."""
        keys = [record.id or str(number) for number, record in enumerate(self.new, first_number)]
        taken |= self._taken([key for key, record in zip(keys, self.new, strict=True) if not record.id])
        if len(set(keys)) == len(keys) and taken.isdisjoint(keys):
            return [Name(key, None) for key in keys]
        taken |= self._taken([f"{self.file.name}:{key}" for key in keys])
        own, names = {record.id for record in self.new}, []
        for number, (record, key) in enumerate(zip(self.new, keys, strict=True), first_number):
            if key in taken or (not record.id and key in own):
                key = f"{self.file.name}:{key}"
            while key in taken:
                key = f"{key}:{number}"
            names.append(Name(key, None if key == record.id else record.id))
            taken.add(key)
        return names

    def _taken(self, keys: list[str]) -> set[str]:
        return {key for key, _ in self._documents("key", keys)}

    def _documents(self, column: str, values: Collection[str]) -> Iterator[tuple[str, int]]:
        return _select(Document, f'"{column}", "id"', column, list(values), self.file.project_id)


def _newest(file: SourceFile) -> tuple[int | None, int]:
    project = file.project
    project.refresh_from_db(fields=["removed"])
    return project.documents.order_by("-pk").values_list("pk", flat=True).first(), project.removed


def _select(
    model: type[Document] | type[Sentence],
    columns: str,
    column: str,
    values: list[Any],
    project: int | None = None,
) -> Iterator[Any]:
    """In plain SQL, because the ORM prepares each of the values at some cost."""
    within = "" if project is None else f"project_id = {project:d} AND "
    with connection.cursor() as cursor:
        for first in range(0, len(values), VALUES_A_QUERY):
            some = values[first : first + VALUES_A_QUERY]
            marks = ", ".join(["%s"] * len(some))
            cursor.execute(
                f'SELECT {columns} FROM {model._meta.db_table} WHERE {within}"{column}" IN ({marks})', some
            )
            yield from cursor.fetchall()


def keys_of(documents: Sequence[int]) -> list[str]:
    """The ids that users know these documents by, in the same order. A removed document is left out."""
    keys: dict[int, str] = {}
    for first in range(0, len(documents), VALUES_A_QUERY):
        part = Document.objects.filter(pk__in=documents[first : first + VALUES_A_QUERY])
        keys.update(part.values_list("pk", "key"))
    return [keys[pk] for pk in documents if pk in keys]
