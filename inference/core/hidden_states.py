"""The outputs of chosen transformer layers, without running the layers above them."""

from contextlib import ExitStack, suppress
from typing import Any

from torch import Tensor


class _Enough(Exception):
    """Leaves the model's forward pass, for which transformers has no option."""


def hidden_states(model: Any, inputs: dict[str, Tensor], layers: list[int]) -> list[Tensor]:
    """`layers` ascend and count from 1. Only models laid out like BERT stop early."""
    blocks = getattr(getattr(model, "encoder", None), "layer", None)
    if blocks is None or layers[-1] == len(blocks):
        every = model(**inputs, output_hidden_states=True).hidden_states
        return [every[layer] for layer in layers]

    states: list[Tensor] = []

    def collect(block: Any, arguments: Any, output: Any) -> None:
        states.append(output[0] if isinstance(output, tuple) else output)
        if len(states) == len(layers):
            raise _Enough

    with ExitStack() as hooks, suppress(_Enough):
        for layer in layers:
            hooks.enter_context(blocks[layer - 1].register_forward_hook(collect))
        model(**inputs)
    return states
