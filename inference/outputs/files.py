"""What a sequence-to-sequence model keeps on disk. The web process reads these, so nothing here is heavy."""

import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from corpus import storage
from corpus.models import Project
from inference.core.arrays import UNREADABLE
from inference.models import Model
from inference.outputs.core.readings import Reading


class Groups(NamedTuple):
    """An entry for each scored sentence, in the order of the scores."""

    causes: list[str]
    shapes: list[str]


def network_folder(project: Project, name: str) -> Path:
    """Outside any model's folder, because the models between two trainings share the weights."""
    return project.folder / "networks" / name


def network_name(model: Model) -> str | None:
    """None for a model that is used as it came."""
    return model.summary.get("network")


def remove_networks(project: Project, names: Iterable[str | None]) -> None:
    """Those of `names` that no kept model uses."""
    in_use = {network_name(model) for model in project.models.filter(has_files=True)}
    for name in set(names) - in_use:
        if name:
            storage.discard(network_folder(project, name))


def save_readings(folder: Path, readings: Mapping[int, Reading]) -> None:
    """A line each, and where it starts, so that a page reads one without loading the rest."""
    index = []
    with (folder / "readings.jsonl").open("wb") as file:
        for sentence_id in sorted(readings):
            index.append((sentence_id, file.tell()))
            file.write(json.dumps(readings[sentence_id], separators=(",", ":")).encode() + b"\n")
    np.save(folder / "readings.npy", np.array(index, dtype=np.int64).reshape(-1, 2).T.copy())


def readings_of(model: Model, sentence_ids: Sequence[int] | None = None) -> dict[int, Reading]:
    """Those that it has, or all. The files are a cache, so broken ones count as none."""
    try:
        ids, starts = np.load(storage.fetch(model.folder / "readings.npy"), mmap_mode="r")
        rows = np.arange(len(ids)) if sentence_ids is None else np.flatnonzero(np.isin(ids, sentence_ids))
        found = {}
        with storage.fetch(model.folder / "readings.jsonl").open("rb") as file:
            for row in rows:
                file.seek(starts[row])
                found[int(ids[row])] = Reading(*json.loads(file.readline()))
    except UNREADABLE:
        return {}
    return found


def save_groups(folder: Path, groups: Groups) -> None:
    (folder / "groups.json").write_text(json.dumps(groups), encoding="utf-8")


def groups_of(model: Model) -> Groups | None:
    try:
        return Groups(*json.loads(storage.fetch(model.folder / "groups.json").read_bytes()))
    except UNREADABLE:
        return None
