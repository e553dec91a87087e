"""Labelled text as batches of tokens, cut and pooled as the encoder will later read it."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from inference.core.data import Sentence, ranges, starts_of
from inference.core.encoder import LONE_SURROGATE, Encoder, Tokens
from inference.core.windows import Window, sorted_batches, split_into_windows

# Each window of a document is taught the document's label, so a very long one must not drown the rest.
MOST_DOCUMENT_WINDOWS = 4


class Passage(NamedTuple):
    """One window. Row i is the mean of counts[i] tokens from first[i] on, and has labels[i]."""

    window: Window
    first: np.ndarray
    counts: np.ndarray
    labels: np.ndarray


class Batch(NamedTuple):
    ids: Tensor  # [passages, tokens]
    mask: Tensor
    members: Tensor  # each row's tokens, as positions in the flattened batch
    starts: Tensor  # where each row's members begin
    labels: Tensor


def passages_of(encoder: Encoder, kind: str, sentence: Sentence, labels: Sequence[int]) -> Iterator[Passage]:
    encoding = encoder.tokenizer.encode(LONE_SURROGATE.sub("\ufffd", sentence.text), add_special_tokens=False)
    windows = split_into_windows(
        encoding.ids, encoder.window, encoder.opening, encoder.closing, encoder.padding
    )
    if kind == "documents":
        for window in windows[:: -(-len(windows) // MOST_DOCUMENT_WINDOWS)]:
            yield Passage(window, np.array([0]), np.array([len(window.ids)]), np.array(labels))
        return

    kept = [range(len(window.ids))[window.keep] for window in windows]
    bounds = starts_of([len(positions) for positions in kept])
    spans = np.array(encoding.offsets, dtype=np.int64).reshape(-1, 2)
    first, counts = Tokens(torch.empty(bounds[-1], 0), spans, len(encoder.opening)).of_words(sentence.offsets)
    for window, positions, start, stop in zip(windows, kept, bounds[:-1], bounds[1:], strict=True):
        own = (start <= first) & (first < stop)
        if own.any():
            local = first[own] - start + positions.start
            yield Passage(
                window, local, np.minimum(counts[own], len(window.ids) - local), np.array(labels)[own]
            )


def shuffled_batches(passages: list[Passage], tokens: int, rng: np.random.Generator) -> list[list[Passage]]:
    """One epoch. Like lengths share a batch, so there is little padding and every epoch is as long."""
    mixed = [passages[index] for index in rng.permutation(len(passages))]
    batches = list(sorted_batches([passage.window for passage in mixed], tokens))
    return [[mixed[index] for index in batches[place]] for place in rng.permutation(len(batches))]


def collate(passages: list[Passage], padding: int, device: torch.device) -> Batch:
    lengths = np.array([len(passage.window.ids) for passage in passages])
    mask = np.arange(lengths.max()) < lengths[:, None]
    ids = np.full(mask.shape, padding)
    ids[mask] = [token for passage in passages for token in passage.window.ids]
    first = np.concatenate([row * mask.shape[1] + passage.first for row, passage in enumerate(passages)])
    counts = np.concatenate([passage.counts for passage in passages])
    labels = np.concatenate([passage.labels for passage in passages])
    arrays = (ids, mask, ranges(first, counts), starts_of(counts)[:-1], labels)
    return Batch(*(torch.from_numpy(array).long().to(device) for array in arrays))
