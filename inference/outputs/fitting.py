"""Deciding which network a project's next model uses, and making it. This imports torch."""

import json
from collections.abc import Collection
from pathlib import Path
from uuid import uuid4

import numpy as np

from corpus import storage
from corpus.models import Project
from inference.core.arrays import UNREADABLE
from inference.examples import base_encoder_of
from inference.models import Model, current_model
from inference.outputs.core.decoding import read
from inference.outputs.core.network import Network, load_network
from inference.outputs.core.readings import Reading
from inference.outputs.core.training import fine_tune
from inference.outputs.files import network_folder, network_name, readings_of, remove_networks
from inference.outputs.pairs import Pairs, gather_pairs
from inference.outputs.scoring import publish_readings
from jobs.errors import Refusal
from jobs.progress import Progress

FEWEST_TO_TRAIN = 20
# Training, and reading every input again, takes minutes. Between trainings only the calibrator is renewed.
GROWTH_WORTH_TRAINING = 1.5
# A named model that gets this share of a trial right already knows the task, and is used as it came.
KNOWS_THE_TASK = 0.2
SMALLEST_TRIAL, LARGEST_TRIAL = 10, 50
TRAINED_ON_FILE = "trained_on.json"


def fit(project: Project, progress: Progress) -> Model:
    pairs = gather_pairs(project)
    return _brought(project, pairs, progress) or _trained(project, pairs, progress)


def train(project: Project, progress: Progress) -> Model:
    """Even if the project's named model does well without."""
    return _trained(project, gather_pairs(project), progress)


def refresh(project: Project, progress: Progress) -> Model | None:
    pairs, last = gather_pairs(project), _last_model(project)
    if last and (name := network_name(last)):
        trained_on = None if last.is_damaged else _trained_on(project, name)
        can_train = len(pairs.training) >= FEWEST_TO_TRAIN
        # Once people have labelled everything, nothing is left for a better model to save.
        has_grown = len(pairs.training) >= GROWTH_WORTH_TRAINING * last.trained_on
        is_worth_it = has_grown and len(pairs.outputs) < len(pairs.texts)
        if trained_on is not None and not is_worth_it and trained_on.isdisjoint(pairs.held_out):
            return _publish(project, pairs, name, None, readings_of(last), trained_on, progress)
        return _trained(project, pairs, progress) if can_train else None
    model = _brought(project, pairs, progress)
    return model or (_trained(project, pairs, progress) if len(pairs.training) >= FEWEST_TO_TRAIN else None)


def source_of(project: Project, encoder: str, name: str | None) -> str | Path:
    return storage.fetch(network_folder(project, name)) if name else encoder


def _last_model(project: Project) -> Model | None:
    last = current_model(project)
    return last if last and last.kind == "seq2seq" and last.encoder == base_encoder_of(project) else None


def _trained_on(project: Project, name: str) -> set[int] | None:
    try:
        return set(json.loads(storage.fetch(network_folder(project, name) / TRAINED_ON_FILE).read_bytes()))
    except UNREADABLE:
        return None


def _brought(project: Project, pairs: Pairs, progress: Progress) -> Model | None:
    """None unless the owner named a model, and the labels so far do not show that it needs training."""
    if not project.encoder or not pairs.texts:
        return None
    last, network = _last_model(project), None
    readings = readings_of(last) if last and not network_name(last) else {}
    trial = pairs.unchosen[:LARGEST_TRIAL]
    if len(trial) >= SMALLEST_TRIAL and len(pairs.training) >= FEWEST_TO_TRAIN:
        if unread := [pk for pk in trial if pk not in readings]:
            network = load_network(project.encoder)
            readings |= zip(unread, read(network, [pairs.texts[pk] for pk in unread], progress), strict=True)
        if sum(readings[pk].outputs[0] == pairs.outputs[pk] for pk in trial) < KNOWS_THE_TASK * len(trial):
            return None
    return _publish(project, pairs, None, network, readings, (), progress)


def _trained(project: Project, pairs: Pairs, progress: Progress) -> Model:
    if len(pairs.training) < FEWEST_TO_TRAIN:
        raise Refusal(
            f"{project.name} has {len(pairs.training)} labelled pairs to train on, besides those held out "
            f"for calibration, and needs {FEWEST_TO_TRAIN}. Label or import more."
        )
    progress("Loading the model", 0, 0)
    network, name = load_network(base_encoder_of(project)), uuid4().hex
    lesson = [(pairs.texts[pk], pairs.outputs[pk]) for pk in pairs.training]
    left_out = fine_tune(network, lesson, np.random.default_rng([project.seed, len(lesson)]), progress)
    folder = network_folder(project, name)
    try:
        network.save(folder)
        (folder / TRAINED_ON_FILE).write_text(json.dumps(pairs.training), encoding="utf-8")
        storage.keep(folder)
        return _publish(project, pairs, name, network, {}, pairs.training, progress, left_out)
    except BaseException:
        remove_networks(project, [name])
        raise


def _publish(
    project: Project,
    pairs: Pairs,
    name: str | None,
    network: Network | None,
    readings: dict[int, Reading],
    trained_on: Collection[int],
    progress: Progress,
    left_out: int | None = None,
) -> Model:
    """Read only what this network has not read yet. `left_out` is given by a training that just ended."""
    encoder = base_encoder_of(project)
    # It has learnt its training pairs by heart, so its confidence in them would mean nothing.
    wanted = sorted(pairs.texts.keys() - (pairs.outputs.keys() & set(trained_on)))
    if unread := [pk for pk in wanted if pk not in readings]:
        network = network or load_network(source_of(project, encoder, name))
        texts = list(dict.fromkeys(pairs.texts[pk] for pk in unread))
        by_text = dict(zip(texts, read(network, texts, progress), strict=True))
        readings |= {pk: by_text[pairs.texts[pk]] for pk in unread}
    last = current_model(project)
    carried = last.summary.get("left_out", 0) if last and name else 0
    model = Model(
        project=project,
        kind="seq2seq",
        encoder=encoder,
        codes=[],
        was_trained=left_out is not None,
        support=len(trained_on),
        summary={"network": name, "left_out": carried if left_out is None else left_out},
    )
    before = [network_name(kept) for kept in project.models.filter(has_files=True)]
    sample = pairs.held_out if name else pairs.unchosen
    publish_readings(model, pairs, {pk: readings[pk] for pk in wanted}, sample, progress)
    remove_networks(project, before)
    return model
