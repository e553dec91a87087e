"""The arrays that go into and come out of a model, and how they are stored. Pages import this: numpy only."""

import json
import os
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property, lru_cache
from itertools import groupby, pairwise
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple
from zipfile import BadZipFile

import numpy as np
from safetensors import SafetensorError

from jobs.errors import Unavailable

K = 25  # neighbours consulted, and so the greatest depth
SHOWN_NEIGHBOURS = 5
RIVALS = 4  # the likeliest labels after the guess that are kept
FARTHEST = 2.0  # no two unit vectors are farther apart
ALPHA = 0.05  # how often a set may miss the true label

Steps = Callable[[int, int], None]  # (done, total); it may raise to cancel

LARGEST_IN_MEMORY = 2**27  # bytes

OPENING = 1000  # characters of a text whose words are counted

FOLDS = 5

# The part of the errors below that cannot come of a passing fault, such as storage that is out of reach.
DAMAGE = (FileNotFoundError, EOFError, ValueError)
# What reading a missing or damaged file of arrays, or of JSON, can raise.
UNREADABLE = (OSError, EOFError, ValueError, KeyError, TypeError, RuntimeError, BadZipFile, SafetensorError)

SEAL = "checksums.json"
# A page may be waiting, so a larger file is read only if it has been written to since it was sealed.
ALWAYS_READ_BYTES = 16_000_000
Stamps = tuple[tuple[str, int, int], ...]


def no_progress(done: int, total: int) -> None:
    """The progress callback for callers that do not watch."""


class Text(NamedTuple):
    text: str
    offsets: Sequence[tuple[int, int]] = ()


@dataclass(frozen=True)
class LabelSpace:
    kind: str  # "words" or "documents"
    n_labels: int
    background: int | None
    continues: tuple[int, ...] = ()  # BIO only: for an I- class the index of its B- class, else -1


@dataclass(frozen=True)
class Texts:
    """The first `OPENING` characters of some sentences, which are fetched only when they are read."""

    fetch: Callable[[list[int]], list[str]]
    handles: np.ndarray

    @classmethod
    def of(cls, texts: Sequence[str]) -> "Texts":
        return cls(lambda places: [texts[place][:OPENING] for place in places], np.arange(len(texts)))

    def take(self, chosen: np.ndarray | slice) -> "Texts":
        return Texts(self.fetch, self.handles[chosen])

    def read(self) -> list[str]:
        return self.fetch(self.handles.tolist())


@dataclass(frozen=True)
class Encoded:
    """One row a word, or one row a document. Sentence i owns rows starts[i] to starts[i + 1]."""

    vectors: "np.ndarray | StoredRows"  # [rows, width] float16; left on disk when there are many
    starts: np.ndarray  # [n + 1]
    ids: np.ndarray  # [n] sentence ids, -1 for outside text
    texts: Texts | None = None

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.starts)

    def rows_of(self, indices: Sequence[int] | np.ndarray) -> np.ndarray:
        """The row numbers of the chosen sentences, for picking their labels alongside `take`."""
        chosen = _as_indices(indices)
        first = self.starts[:-1][chosen]
        return ranges(first, self.starts[1:][chosen] - first)

    def take(self, indices: Sequence[int] | np.ndarray) -> "Encoded":
        """The sentences at these positions (not ids), in the order given."""
        chosen = _as_indices(indices)
        lengths = self.starts[1:][chosen] - self.starts[:-1][chosen]
        whole = self.vectors
        vectors = whole[self.rows_of(chosen)] if isinstance(whole, np.ndarray) else whole.of_sentences(chosen)
        return Encoded(vectors, starts_of(lengths), self.ids[chosen], self.texts and self.texts.take(chosen))

    def sample(self, rows: int, rng: np.random.Generator) -> np.ndarray:
        """The positions of random sentences, until they hold `rows` rows or none is left."""
        order = rng.permutation(np.flatnonzero(self.lengths))
        return np.sort(order[: np.searchsorted(self.lengths[order].cumsum(), rows) + 1])

    def chunks(self, max_rows: int) -> Iterator["Encoded"]:
        """Views of consecutive whole sentences, each within `max_rows` unless one sentence exceeds it."""
        for first, last in pairwise(self.chunk_edges(max_rows)):
            starts, texts = self.starts[first : last + 1], self.texts and self.texts.take(slice(first, last))
            yield Encoded(
                self.vectors[starts[0] : starts[-1]], starts - starts[0], self.ids[first:last], texts
            )

    def chunk_edges(self, max_rows: int) -> Iterator[int]:
        """The position of each chunk's first sentence, and then the number of sentences."""
        yield (first := 0)
        while first < len(self.ids):
            fitting = int(np.searchsorted(self.starts, self.starts[first] + max_rows, side="right")) - 1
            yield (first := max(fitting, first + 1))


@dataclass(frozen=True)
class Labelled:
    encoded: Encoded
    labels: np.ndarray  # [rows]

    def take(self, indices: Sequence[int] | np.ndarray) -> "Labelled":
        return Labelled(self.encoded.take(indices), self.labels[self.encoded.rows_of(indices)])

    def sample(self, rows: int, rng: np.random.Generator) -> "Labelled":
        return self.take(self.encoded.sample(rows, rng))


@dataclass(frozen=True)
class Flagged:
    encoded: Encoded
    flags: np.ndarray  # [n] whether the sentence has a non-background word


@dataclass(frozen=True)
class Predictions:
    label: np.ndarray
    probability: np.ndarray  # calibrated chance that `label` is right
    background: np.ndarray  # calibrated chance that the truth is background; zeros if the task has none
    margin: np.ndarray  # the lead of `label` over the runner-up, from 0 to 1
    sets: np.ndarray  # [rows, n_labels] bool
    depth: np.ndarray
    distance: np.ndarray  # to the nearest support word, from 0 to 2; 2 if there is none
    neighbour_sentence: np.ndarray  # [rows, SHOWN_NEIGHBOURS] support ids, -1 if none
    neighbour_word: np.ndarray  # [rows, SHOWN_NEIGHBOURS] positions in those sentences, -1 if none
    rivals: np.ndarray  # [rows, RIVALS] the next likeliest labels, -1 where they run out
    rival_shares: np.ndarray  # [rows, RIVALS] the chance of each, if the guess is wrong


def starts_of(lengths: Sequence[int] | np.ndarray) -> np.ndarray:
    return np.concatenate([[0], np.cumsum(lengths)]).astype(np.int64)


def ranges(firsts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """arange(first, first + length) for each pair, joined."""
    starts = starts_of(lengths)
    return np.arange(starts[-1]) + np.repeat(firsts - starts[:-1], lengths)


def unit(vectors: np.ndarray, centre: np.ndarray | float = 0) -> np.ndarray:
    """Each row's direction from the centre."""
    centred = vectors.astype(np.float32) - centre
    return centred / np.maximum(np.linalg.norm(centred, axis=1, keepdims=True), 1e-6)


def _as_indices(indices: Sequence[int] | np.ndarray) -> np.ndarray:
    array = np.asarray(indices)
    return np.flatnonzero(array) if array.dtype == bool else array.astype(np.int64)


class VectorFile(NamedTuple):
    path: Path
    offset: int  # of its first row, in bytes
    width: int


@dataclass(frozen=True)
class StoredRows:
    """Stands in for a [rows, width] float16 array, of which only rows can be picked.

    Sentence i is `lengths[i]` rows from row `first[i]` of `files[file[i]]`. They are read and not mapped,
    because every mapped page that is touched would count as the process's memory.
    """

    files: Sequence[VectorFile]
    file: np.ndarray
    first: np.ndarray
    lengths: np.ndarray

    @cached_property
    def starts(self) -> np.ndarray:
        return starts_of(self.lengths)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self), self.files[0].width if self.files else 0

    def __len__(self) -> int:
        return int(self.starts[-1])

    def __getitem__(self, rows: slice | list[int] | np.ndarray) -> np.ndarray:
        if isinstance(rows, slice):
            start, stop, step = rows.indices(len(self))
            low, high = np.searchsorted(self.starts, start, "right") - 1, np.searchsorted(self.starts, stop)
            covering = self._read(self.file[low:high], self.first[low:high], self.lengths[low:high])
            return covering[start - self.starts[low] : stop - self.starts[low] : step]
        rows = np.asarray(rows)
        rows = np.flatnonzero(rows) if rows.dtype == bool else rows.astype(np.int64)
        owner = np.searchsorted(self.starts, rows, "right") - 1
        return self._read(self.file[owner], self.first[owner] + rows - self.starts[owner], np.ones_like(rows))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self[:], dtype)

    def of_sentences(self, chosen: np.ndarray | slice) -> "np.ndarray | StoredRows":
        """In memory if they are few."""
        rows = StoredRows(self.files, self.file[chosen], self.first[chosen], self.lengths[chosen])
        return rows[:] if 2 * len(rows) * rows.shape[1] <= LARGEST_IN_MEMORY else rows

    def _read(self, file: np.ndarray, first: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        starts, width = starts_of(lengths), self.shape[1]
        vectors = np.empty((starts[-1], width), dtype=np.float16)
        runs = zip(file.tolist(), first.tolist(), starts[:-1].tolist(), starts[1:].tolist(), strict=True)
        for number, of_file in groupby(sorted(runs), key=itemgetter(0)):
            path, offset, _ = self.files[number]
            try:
                with path.open("rb", buffering=0) as stream:
                    for _, row, start, stop in of_file:
                        stream.seek(offset + 2 * width * row)
                        if stream.readinto(vectors[start:stop].data) != 2 * width * (stop - start):
                            raise EOFError
            except (FileNotFoundError, EOFError) as error:
                raise Unavailable(
                    f"The cached vectors in {path.name} were damaged while in use. The next try remakes them."
                ) from error
        return vectors


def folds(numbers: np.ndarray, count: int = FOLDS) -> Iterator[np.ndarray]:
    """A mask for each fold. Rows are dealt out by their numbers, so those that share one stay together."""
    fold = numbers % count
    return (fold == number for number in np.unique(fold))


def shuffled_folds(numbers: np.ndarray, count: int = FOLDS) -> Iterator[np.ndarray]:
    """The same, at random but always alike."""
    distinct, index = np.unique(numbers, return_inverse=True)
    return folds(np.random.default_rng(count).permutation(len(distinct))[index], count)


def arrays_of(part: Any, prefix: str = "") -> dict[str, Any]:
    """`part` is a dataclass of arrays."""
    return {prefix + field.name: getattr(part, field.name) for field in fields(part)}


def part_from(kind: type, arrays: Mapping[str, Any], prefix: str = "") -> Any:
    """A field with a default may be missing, as it is from a model of an earlier format."""
    return kind(
        **{one.name: arrays[prefix + one.name] for one in fields(kind) if prefix + one.name in arrays}
    )


def seal(folder: Path) -> None:
    """Note the files' checksums, because damaged arrays may still load."""
    (folder / SEAL).unlink(missing_ok=True)
    sums = {name: [size, changed, _checksum(folder / name)] for name, size, changed in _stamps(folder)}
    (folder / SEAL).write_text(json.dumps(sums))


def check_seal(folder: Path) -> Stamps:
    """Raises ValueError or FileNotFoundError for damage. What it returns changes whenever a file does."""
    stamps = _stamps(folder)
    _check(folder, stamps)
    return stamps


@lru_cache(maxsize=64)
def _check(folder: Path, stamps: Stamps) -> None:
    found = {name: (size, changed) for name, size, changed in stamps}
    if SEAL not in found:  # format 1 had none
        return
    for name, (size, changed, checksum) in json.loads((folder / SEAL).read_bytes()).items():
        is_untouched = size > ALWAYS_READ_BYTES and found.get(name) == (size, changed)
        if not is_untouched and _checksum(folder / name) != checksum:
            raise ValueError(f"{name} does not match its checksum")


def _stamps(folder: Path) -> Stamps:
    with os.scandir(folder) as entries:
        files = [entry for entry in entries if entry.is_file() and not entry.name.endswith(".partial")]
        return tuple(sorted((file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files))


def _checksum(path: Path) -> int:
    checksum = 0
    with path.open("rb") as file:
        while block := file.read(2**20):
            checksum = zlib.crc32(block, checksum)
    return checksum
