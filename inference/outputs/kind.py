"""The `seq2seq` kind of model, for projects whose answers are texts."""

import json
from collections.abc import Iterable, Iterator
from functools import lru_cache, partial
from pathlib import Path

from corpus.formats import Record
from corpus.models import Task
from inference.lines import Entry, Line, prediction_lines
from inference.models import Model
from inference.outputs.core.calibrator import Calibrator
from inference.outputs.core.decoding import read
from inference.outputs.core.network import Network, load_network
from inference.outputs.core.readings import features
from inference.outputs.files import network_name
from inference.outputs.fitting import fit, refresh, source_of
from inference.outputs.guesses import guess
from inference.outputs.scoring import CALIBRATOR_FILE
from inference.repairing import damaged, reading_files
from jobs.errors import Refusal

__all__ = ["fit", "predict", "refresh"]

RECORDS_AT_ONCE = 256


def predict(model: Model, records: Iterable[Record], explain: bool = False) -> Iterator[Line]:
    """A line for each record, in order. The beams and doubts are its explanation, and are always given."""
    return prediction_lines(Task.OUTPUTS, records, partial(_entries, *_load(model)), RECORDS_AT_ONCE)


def _entries(network: Network, calibrator: Calibrator, batch: list[Record]) -> list[Entry]:
    readings = read(network, [record.text for record in batch])
    return list(map(guess, readings, calibrator.chances(features(readings)).tolist()))


def _load(model: Model) -> tuple[Network, Calibrator]:
    name = network_name(model)
    with reading_files(model) as folder:
        calibrator = Calibrator(**json.loads((folder / CALIBRATOR_FILE).read_bytes()))
    try:
        return _network(source_of(model.project, model.encoder, name)), calibrator
    except Refusal as error:
        raise damaged(model) if name else error from None


@lru_cache(maxsize=1)
def _network(source: str | Path) -> Network:
    return load_network(source)
