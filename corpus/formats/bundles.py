"""Reading a zip or a folder: a document a file, one file for each person, or files to read in turn."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice, zip_longest
from pathlib import PurePosixPath

from corpus.formats.archives import Member
from corpus.formats.brat import INDEX_FILE
from corpus.formats.marked import decided_marks
from corpus.formats.marks import apply_marks
from corpus.formats.messages import MOST_LISTED, listed, refusal
from corpus.formats.reading import Oddities, Reading
from corpus.formats.records import Malformed, ReadOptions, Record, Shape
from corpus.formats.texts import BratReading, Collection, TextsReading
from jobs.errors import Refusal

_ABOUT_THE_DATA = re.compile(
    r"read.?me(?![a-z])|(?:licen[cs]e|copying|changelog|citation|thumbs|desktop|dataset_infos?)(?:\.\w+)?$",
    re.IGNORECASE,
)
_NOT_DATA = (
    *(".conf", ".md", ".rst", ".xml", ".html", ".names", ".ini", ".yaml", ".yml", ".py", ".ipynb", ".sh"),
    *(".pdf", ".docx", ".png", ".jpg", ".jpeg", ".gif", ".bib"),
)
MOST_DATASETS = 1000
Opener = Callable[[Member, str], Reading]


def open_collection(name: str, members: list[Member], options: ReadOptions, open_member: Opener) -> Reading:
    visible = [
        m for m in members if not any(part.startswith((".", "~$", "__MACOSX")) for part in m.name.parts)
    ]
    annotated = {m.name.with_suffix("") for m in visible if m.name.suffix.lower() == ".ann"}
    if options.format == "brat" or annotated or any(m.name.name == "annotation.conf" for m in visible):
        return _open_brat(name, visible, annotated, options)
    skipped = [member for member in visible if _is_about_the_data(member)]
    data = [member for member in visible if member.size and not _is_about_the_data(member)]
    if not data:
        raise refusal(name, "it holds no documents")
    are_texts = len(data) > 1 and not options.format and all(m.name.suffix.casefold() == ".txt" for m in data)
    reading: Reading
    if are_texts and 2 * sum(_is_prose(member, open_member) for member in data[:9]) > len(data[:9]):
        reading = TextsReading(name, data, options)
    elif len(data) > MOST_DATASETS:
        raise refusal(name, f"it holds more than {MOST_DATASETS:,} files that are not plain texts, the limit")
    else:
        readings = [open_member(member, f"{name}/{member.name}") for member in data]
        reading = (MembersReading if _are_one_a_person(readings) else SeriesReading)(name, readings, options)
    return _with_skipped(reading, skipped)


def _open_brat(
    name: str, members: list[Member], annotated: set[PurePosixPath], options: ReadOptions
) -> Reading:
    is_ours = any(member.name.name == INDEX_FILE for member in members)
    data, skipped = [], []
    for member in members:
        suffix = member.name.suffix.lower()
        is_document = is_ours or member.name.with_suffix("") in annotated or not _is_about_the_data(member)
        if member.name.name == INDEX_FILE or (suffix in (".txt", ".ann") and is_document):
            data.append(member)
        elif suffix != ".conf":
            skipped.append(member)
    return _with_skipped(BratReading(name, data, options), skipped)


def _is_about_the_data(member: Member) -> bool:
    return bool(_ABOUT_THE_DATA.match(member.name.name)) or member.name.suffix.casefold() in _NOT_DATA


def _with_skipped(reading: Reading, skipped: list[Member]) -> Reading:
    if skipped:
        names = listed([member.name for member in skipped], MOST_LISTED)
        reading.file.notes.append(f"{names} did not look like data and got skipped")
    return reading


def _is_prose(member: Member, open_member: Opener) -> bool:
    try:
        return open_member(member, str(member.name)).format == "text"
    except Refusal:
        return False


def _are_one_a_person(readings: list[Reading]) -> bool:
    """doccano gives each member a file with every document in it."""
    if len(readings) < 2 or any(reading.format not in ("doccano", "jsonl") for reading in readings):
        return False
    starts = {tuple((record.id, record.text) for record in islice(one.records(), 5)) for one in readings}
    return len(starts) == 1 and starts.pop()[0][0] is not None


class SeriesReading(Reading):
    """Several datasets, one after another."""

    def __init__(self, name: str, readings: list[Reading], options: ReadOptions) -> None:
        self._readings = readings
        self._current = readings[0]
        super().__init__(Collection(name), options)

    def _recognise(self) -> None:
        by_task = {reading.task: reading for reading in reversed(self._readings) if reading.task}
        if len(by_task) > 1:
            found = " and ".join(f"{reading.name} labels {task}" for task, reading in by_task.items())
            raise self.file.refusal(None, f"{found}; import them one at a time")
        first = next(iter(by_task.values()), self._readings[0])
        self.format, self.task, self.marks_spans = first.format, first.task, first.marks_spans
        self.columns, self.text_column, self.label_column = (
            first.columns,
            first.text_column,
            first.label_column,
        )
        self.is_table, self.asked_labels = first.is_table, first.asked_labels
        if len(self._readings) > 1:
            inner = [reading.name.removeprefix(f"{self.name}/") for reading in self._readings]
            self._layout_notes.append(f"{listed(inner, MOST_LISTED)} were read one after another")

    @property
    def notes(self) -> list[str]:
        return super().notes + [note for reading in self._readings for note in reading.notes]

    def place(self, record: Record) -> str:
        return self._current.place(record)

    def records(self) -> Iterator[Record]:
        return self._read(Oddities())  # each file reports its own

    def _read(self, oddities: Oddities) -> Iterator[Record]:
        for reading in self._readings:
            self._current = reading
            yield from reading.records()
            self.multilabel |= reading.multilabel


class MembersReading(SeriesReading):
    """The same documents in each file, which is named after the person who labelled them."""

    @property
    def notes(self) -> list[str]:
        return [
            f"{self.name}: {note}."
            for note in ["each file was read as one person's labels", *self._row_notes]
        ]

    def records(self) -> Iterator[Record]:
        self.marks_spans, self.file.unit = True, "line"
        return Reading.records(self)

    def _read(self, oddities: Oddities) -> Iterator[Record]:
        names = [PurePosixPath(reading.name).stem for reading in self._readings]
        shape = Shape(self.task or "documents")
        for versions in zip_longest(*(reading.records() for reading in self._readings)):
            if len({version and (version.id, version.text) for version in versions}) > 1:
                raise self.file.refusal(
                    None, "its files start alike but hold other documents; import them one at a time"
                )
            people = [
                replace(marks, annotator=name)
                for name, version in zip(names, versions, strict=True)
                if (marks := decided_marks(version, shape))
            ]
            # Someone who never saw a document has the same empty list as someone who found nothing in it.
            people = [marks for marks in people if marks.spans or marks.choices] or people[:1]
            record = Record(versions[0].text, versions[0].id, versions[0].meta, versions[0].line)
            try:
                apply_marks(record, self.task, people, oddities)
            except Malformed as fault:
                raise refusal(self.place(record), str(fault)) from None
            yield record
