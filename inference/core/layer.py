"""The memory layer (Schmaltz 2021): h = Ue + c, and logits = W·ReLU(h) + b.

h is the vector for neighbour search. In a `words` task our e also describes the word's surroundings.
"""

from collections.abc import Callable, Mapping

import numpy as np
import torch
from torch import Tensor, nn

from inference.core.data import Encoded, Task
from inference.core.hardware import fast_dtype

FILTERS = {"words": 256, "documents": 512}
CONTEXT_WIDTH = 256
CHUNK_ROWS = 4096


class SentenceContext(nn.Module):
    """Reduces each word's vector, and joins it to its two neighbours' and to the sentence's maximum."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.reduce = nn.Linear(width, CONTEXT_WIDTH)
        self.width = 4 * CONTEXT_WIDTH

    def forward(self, vectors: Tensor, lengths: Tensor, alone: bool) -> Tensor:
        words = self.reduce(vectors).relu()
        if alone:
            return words
        sentence = torch.repeat_interleave(lengths)
        peaks = torch.segment_reduce(words.float(), "max", lengths=lengths, initial=0).to(words.dtype)
        joined = (sentence[1:] == sentence[:-1])[:, None].to(words.dtype)
        edge = words.new_zeros(1, CONTEXT_WIDTH)
        before, after = torch.cat([edge, words[:-1] * joined]), torch.cat([words[1:] * joined, edge])
        return torch.cat([words, before, after, peaks.index_select(0, sentence)], dim=1)


class Layer(nn.Module):
    centre: Tensor
    scale: Tensor

    def __init__(self, task: Task, width: int) -> None:
        super().__init__()
        self.task, self.width = task, width
        self.register_buffer("centre", torch.zeros(width))
        self.register_buffer("scale", torch.ones(width))
        self.context = SentenceContext(width) if task.kind == "words" else None
        self.memory = nn.Linear(self.context.width if self.context else width, FILTERS[task.kind])
        self.output = nn.Linear(FILTERS[task.kind], task.n_labels)

    @classmethod
    def from_arrays(cls, task: Task, width: int, arrays: Mapping[str, np.ndarray], prefix: str) -> "Layer":
        layer = cls(task, width)
        layer.load_state_dict({name: torch.tensor(arrays[prefix + name]) for name in layer.state_dict()})
        return layer

    def arrays(self, prefix: str) -> dict[str, np.ndarray]:
        return {prefix + name: tensor.numpy() for name, tensor in self.state_dict().items()}

    @property
    def knows_only_flags(self) -> bool:
        """Only word labels ever move the weights on a word's surroundings from zero."""
        return self.context is not None and not self.memory.weight[:, CONTEXT_WIDTH:].any()

    def standardise(self, vectors: np.ndarray) -> Tensor:
        # The copy is writable, which torch requires and a memory-mapped shard is not.
        return torch.from_numpy(np.array(vectors)).float().sub(self.centre).div_(self.scale)

    def forward(
        self, encoded: Encoded, dropout: Callable[[Tensor], Tensor] = lambda x: x, alone: bool = False
    ) -> tuple[Tensor, Tensor]:
        """Each row's h and logits. `alone` hides each word's surroundings from the layer."""
        # Documents are few, and their words' contributions must add up to the logit, so they keep float32.
        fast = self.context is not None and fast_dtype() == torch.bfloat16
        with torch.autocast("cpu", torch.bfloat16, enabled=fast):
            features = dropout(self.standardise(encoded.vectors[:]))
            if self.context:
                features = dropout(self.context(features, torch.from_numpy(encoded.lengths), alone))
            # A word's own features come first.
            weight = self.memory.weight[:, :CONTEXT_WIDTH] if alone and self.context else self.memory.weight
            memory = nn.functional.linear(features, weight, self.memory.bias).float()
        return memory, self.output(dropout(memory.relu()))

    @torch.no_grad()
    def read(self, encoded: Encoded) -> tuple[np.ndarray, np.ndarray]:
        """`forward` without training, in chunks, as arrays."""
        memories, logits = [torch.zeros(0, self.memory.out_features)], [torch.zeros(0, self.task.n_labels)]
        for chunk in encoded.chunks(CHUNK_ROWS):
            if len(chunk.vectors):
                memory, chunk_logits = self(chunk)
                memories.append(memory)
                logits.append(chunk_logits)
        return torch.cat(memories).numpy(), torch.cat(logits).numpy()
