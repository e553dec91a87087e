"""Train the memory layer on frozen vectors."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from inference.core.data import Encoded, Flagged, Labelled, Progress, Task, no_progress
from inference.core.layer import Layer
from inference.core.losses import label_loss, min_max_loss
from jobs.errors import Refusal


@dataclass(frozen=True)
class Schedule:
    batch: int  # sentences
    rate: float
    dropout: float
    decay: float
    epochs: int
    least_steps: int


SCHEDULES = {
    "words": Schedule(batch=32, rate=2e-3, dropout=0.2, decay=0.1, epochs=6, least_steps=500),
    "documents": Schedule(batch=128, rate=2e-3, dropout=0.3, decay=0.1, epochs=20, least_steps=400),
}
WARM_SHARE = 0.5  # of the steps, when training continues from the last layer
MOST_EPOCHS = 60  # a handful of sentences is learnt long before `least_steps`
MOST_STEPS = 30_000


def train_layer(
    task: Task,
    support: Labelled,
    flagged: Flagged | None,
    rng: np.random.Generator,
    previous: Layer | None = None,
    progress: Progress = no_progress,
) -> Layer:
    """Learn from word or document labels, sentence flags, or both.

    `previous` is left unchanged. It is the starting point if it has the same task and vector width.
    """
    if task.background is None or task.n_labels < 2:
        flagged = None  # flags say nothing without both a background label and another
    labelled_pool = np.flatnonzero(support.encoded.lengths)
    flagged_pool = np.flatnonzero(flagged.encoded.lengths if flagged else [])
    sources = [source.encoded for source in (support, flagged) if source and len(source.encoded.vectors)]
    if not sources:
        raise Refusal("There are no labels to learn from yet.")

    layer = Layer(task, sources[0].vectors.shape[1])
    schedule = SCHEDULES[task.kind]
    steps = _count_steps(schedule, max(len(labelled_pool), len(flagged_pool)))
    if previous is not None and (previous.task, previous.width) == (task, layer.width):
        layer.load_state_dict(previous.state_dict())
        steps = math.ceil(steps * WARM_SHARE)
    else:
        _initialise(layer, rng)
    _fit_standardisation(layer, sources, rng)

    optimiser = torch.optim.AdamW(layer.parameters(), weight_decay=schedule.decay, fused=True)
    dropout = _Dropout(schedule.dropout, rng)
    labelled_batches = _batches(labelled_pool, schedule.batch, rng)
    flagged_batches = _batches(flagged_pool, schedule.batch, rng)
    for step in range(steps):
        if step % 20 == 0:
            progress(step, steps)
        loss = torch.zeros(())
        if len(labelled_pool):
            batch = support.take(next(labelled_batches))
            loss += label_loss(task, layer(batch.encoded, dropout)[1], batch.labels, batch.encoded.starts)
        if flagged and len(flagged_pool):
            chosen = next(flagged_batches)
            encoded = flagged.encoded.take(chosen)
            loss += min_max_loss(task, layer(encoded, dropout)[1], flagged.flags[chosen], encoded.lengths)
        # Up over the first tenth of the steps, then down to nothing.
        optimiser.param_groups[0]["lr"] = schedule.rate * min(10 * (step + 1) / steps, 1 - step / steps)
        loss.backward()
        optimiser.step()
        optimiser.zero_grad()
    progress(steps, steps)
    return layer


def _count_steps(schedule: Schedule, sentences: int) -> int:
    per_epoch = math.ceil(sentences / schedule.batch)
    return min(max(schedule.epochs * per_epoch, schedule.least_steps), MOST_EPOCHS * per_epoch, MOST_STEPS)


def _batches(pool: np.ndarray, size: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
    while True:
        yield from np.array_split(rng.permutation(pool), math.ceil(len(pool) / size))


@torch.no_grad()
def _initialise(layer: Layer, rng: np.random.Generator) -> None:
    for module in layer.modules():
        if isinstance(module, nn.Linear):
            bound = module.in_features**-0.5
            module.weight.copy_(torch.from_numpy(rng.uniform(-bound, bound, module.weight.shape)))
            module.bias.zero_()
    # Labels that the data cannot tell apart then stay exactly as likely as each other.
    layer.output.weight.zero_()


def _fit_standardisation(layer: Layer, sources: list[Encoded], rng: np.random.Generator) -> None:
    """Each dimension's mean and spread, shrunk so that a few rows give no extreme scale."""
    picks = [source.vectors[np.sort(rng.permutation(len(source.vectors))[:4096])] for source in sources]
    sample = torch.from_numpy(np.concatenate(picks)).float()
    layer.centre = sample.sum(dim=0) / (len(sample) + 1)
    variance = (sample - layer.centre).square().mean(dim=0)
    trust = len(sample) / (len(sample) + 20)
    layer.scale = (trust * variance + (1 - trust) * variance.mean()).sqrt().clamp(min=1e-6)


class _Dropout:
    """Dropout that cuts its masks from one long random strip.

    On a CPU, drawing a fresh mask costs as much as the layer itself. This also leaves torch's global
    generator out of the result.
    """

    def __init__(self, rate: float, rng: np.random.Generator) -> None:
        self.rate, self.rng, self.strip = rate, rng, torch.zeros(0)

    def __call__(self, values: Tensor) -> Tensor:
        size = values.numel()
        if len(self.strip) < 2 * size:
            kept = self.rng.random(3 * size, dtype=np.float32) >= self.rate
            self.strip = torch.from_numpy(kept) / (1 - self.rate)
        first = int(self.rng.integers(len(self.strip) - size))
        return values * self.strip[first : first + size].view(values.shape).to(values.dtype)
