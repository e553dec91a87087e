"""A folder of immutable vector shards, looked up by each sentence's content.

A shard is NAME.npy, the vectors, and NAME.index, each sentence's key, rows and checksum. Both arrive by
rename and the index comes last, so readers and writers need no lock.
"""

import hashlib
import uuid
import zlib
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from inference.core.data import starts_of

INDEX = np.dtype([("key", "S32"), ("start", "<i8"), ("stop", "<i8"), ("checksum", "<u4")])


def read_shards(folder: Path, keys: Collection[bytes]) -> dict[bytes, np.ndarray]:
    """Memory-mapped vectors for the keys that are stored. A broken shard is deleted and counts as a miss."""
    wanted = set(keys)
    found: dict[bytes, np.ndarray] = {}
    for index_path in sorted(folder.glob("*.index")):
        if not wanted:
            break
        try:
            hits = _read_shard(index_path, wanted)
        except (FileNotFoundError, EOFError, ValueError):
            with suppress(OSError):  # the folder may be read-only
                index_path.unlink()
                index_path.with_suffix(".npy").unlink()
            continue
        found.update(hits)
        wanted.difference_update(hits)
    return found


def write_shard(folder: Path, keys: Sequence[bytes], vectors: Sequence[np.ndarray]) -> list[np.ndarray]:
    """Store the vectors, and return them memory-mapped so that the caller can drop its own."""
    starts = starts_of([len(rows) for rows in vectors])
    checksums = [zlib.crc32(rows.tobytes()) for rows in vectors]
    index = np.array(list(zip(keys, starts[:-1], starts[1:], checksums, strict=True)), dtype=INDEX)
    path = folder / f"{hashlib.sha256(index.tobytes()).hexdigest()[:32]}.npy"
    folder.mkdir(parents=True, exist_ok=True)
    _write_atomically(path, np.concatenate(vectors))
    _write_atomically(path.with_suffix(".index"), index)
    return np.split(np.asarray(np.load(path, mmap_mode="r")), starts[1:-1])


def _read_shard(index_path: Path, wanted: set[bytes]) -> dict[bytes, np.ndarray]:
    index = np.load(index_path)
    if index.dtype != INDEX:
        raise ValueError("not a shard index")
    entries = [entry for entry in index.tolist() if entry[0] in wanted]
    if not entries:
        return {}
    vectors = np.asarray(np.load(index_path.with_suffix(".npy"), mmap_mode="r"))
    if any(zlib.crc32(vectors[start:stop].data) != checksum for _, start, stop, checksum in entries):
        raise ValueError("the vectors do not match their checksums")
    return {key: vectors[start:stop] for key, start, stop, _ in entries}


def _write_atomically(path: Path, array: np.ndarray) -> None:
    partial = path.with_name(f"{uuid.uuid4().hex}.partial")
    try:
        with partial.open("wb") as file:
            np.save(file, array)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
