"""The first pass over files to import: whatever must be refused is found before anything is stored."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from django.conf import settings

from corpus.formats import Reading, ReadOptions, Record, open_file
from corpus.labels import check_name
from corpus.scheme import fold
from corpus.tags import split_tag
from jobs.errors import Refusal
from jobs.progress import Progress, silent

# A span label can be written with five prefixes: B, I, E or L, S or U, and none.
TAGS_PER_LABEL = 5


@dataclass
class Survey:
    reading: Reading
    digest: str = ""
    documents: int = 0
    characters: int = 0
    # Folded tag to its first spelling, in order of appearance.
    word_tags: dict[str, str] = field(default_factory=dict)
    document_tags: dict[str, str] = field(default_factory=dict)


def check_size(name: str, size: int) -> None:
    if size > settings.MAX_FILE_BYTES:
        raise Refusal(
            f"{name} has {size:,} bytes, and the limit is {settings.MAX_FILE_BYTES:,} bytes a file."
        )


def check_length(name: str, record: Record) -> None:
    if len(record.text) > settings.MAX_DOCUMENT_CHARACTERS:
        raise Refusal(
            f"{name}, line {record.line}: the text has {len(record.text):,} characters, "
            f"and the limit is {settings.MAX_DOCUMENT_CHARACTERS:,} a document."
        )


def open_within_limit(path: Path, name: str, options: ReadOptions) -> Reading:
    if not path.is_file():
        raise Refusal(f"{path} is not a file." if path.exists() else f"{path} does not exist.")
    check_size(name, path.stat().st_size)
    return open_file(path, name, options)


def survey_file(path: Path, name: str, options: ReadOptions, progress: Progress = silent) -> Survey:
    reading = open_within_limit(path, name, options)
    survey = survey_records(reading, reading.records(), progress)
    with path.open("rb") as file:
        survey.digest = hashlib.file_digest(file, "sha256").hexdigest()
    return survey


def survey_records(reading: Reading, records: Iterable[Record], progress: Progress = silent) -> Survey:
    survey = Survey(reading)
    for record in records:
        check_length(reading.name, record)
        survey.documents += 1
        survey.characters += len(record.text)
        try:
            _collect(survey.word_tags, record.labels or [], TAGS_PER_LABEL * settings.MAX_LABELS)
            _collect(survey.document_tags, [record.label], settings.MAX_LABELS)
        except Refusal as refusal:
            raise Refusal(f"{reading.name}, line {record.line}: {refusal}") from None
        progress(f"Checking {reading.name}", survey.documents, 0)
    if not survey.documents:
        raise Refusal(f"{reading.name} holds no documents.")
    return survey


def _collect(seen: dict[str, str], tags: Iterable[str | None], limit: int) -> None:
    for tag in dict.fromkeys(tags):
        if tag is not None and fold(tag) not in seen:
            seen[fold(tag)] = check_name(tag)
    if len(seen) > limit:
        raise Refusal(
            f"there are more than {settings.MAX_LABELS:,} labels, the limit. Is the label column right?"
        )


def are_spans(tags: Iterable[str], background: str | None) -> bool:
    """Whether most tags carry a prefix such as B- or I-."""
    prefixed = [bool(split_tag(tag)[0]) for tag in tags if fold(tag) != fold(background or "O")]
    return 2 * sum(prefixed) >= len(prefixed)


def usual_background(tags: dict[str, str]) -> str | None:
    """`O`, or `c` (correct) in error-detection data, or the one plain tag among spans."""
    plain = [tag for tag in tags.values() if not split_tag(tag)[0]]
    if "o" in tags:
        return tags["o"]
    if "c" in tags and set(tags) <= {"c", "i"}:
        return tags["c"]
    if not plain:
        return "O"
    return plain[0] if len(plain) == 1 and len(tags) > 1 else None
