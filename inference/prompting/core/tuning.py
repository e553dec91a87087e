"""Prompt-based fine-tuning: the model learns to give the right option to the very prompt it will be asked."""

import math
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file, save_file

from inference.core.data import Progress
from inference.core.hardware import best_device, fast_dtype
from inference.prompting.core.local import Lesson
from inference.prompting.core.network import Network
from jobs.files import replacing

EPOCHS = 4
BATCH = 8
LEARNING_RATE = 3e-4
# Attention's queries and values: a sixth of the weights, so that a few labels cannot undo the pretraining.
TRAINED = (".q.weight", ".v.weight")


def tuned(name: str, lessons: Sequence[Lesson], seed: int, path: Path | None, progress: Progress) -> Network:
    network, rng = Network(name, torch.float32), np.random.default_rng(seed)
    dtype, weights = fast_dtype(network.device.type), {}
    for title, weight in network.model.named_parameters():
        if weight.requires_grad_(title.endswith(TRAINED)).requires_grad:
            weights[title] = weight
    optimiser = torch.optim.AdamW(weights.values(), LEARNING_RATE, fused=True)
    parts = math.ceil(len(lessons) / BATCH)
    steps = [part for _ in range(EPOCHS) for part in np.array_split(rng.permutation(len(lessons)), parts)]
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0, len(steps))
    for done, step in enumerate(steps):
        progress(done, len(steps))
        questions, labels = zip(*(lessons[index] for index in step), strict=True)
        truth = iter(labels)
        # Long prompts go a few at a time, to bound the memory.
        for batch in network.batches(questions):
            with torch.autocast(network.device.type, dtype, enabled=dtype != torch.float32):
                scores = network.log_likelihoods(batch)
            wanted = torch.tensor([next(truth) for _ in batch], device=network.device)
            (torch.nn.functional.cross_entropy(scores, wanted, reduction="sum") / len(step)).backward()
        torch.nn.utils.clip_grad_norm_(weights.values(), 1.0)
        optimiser.step()
        optimiser.zero_grad()
        schedule.step()
    network.model.to(dtype)
    if path:
        with replacing(path) as partial:
            save_file(
                {title: network.model.get_parameter(title).detach().cpu() for title in weights}, partial
            )
    return network


@lru_cache(maxsize=1)
def restored(name: str, path: Path) -> Network:
    network = Network(name, fast_dtype(best_device().type))
    network.model.load_state_dict(load_file(path), strict=False)
    return network
