"""A fine-tune's weights, optimiser state and step, in one safetensors file that arrives by rename."""

from pathlib import Path

from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import nn, no_grad, tensor
from torch.optim import Optimizer

from jobs.files import replacing

ADAM_STATE = ("step", "exp_avg", "exp_avg_sq")


def save_checkpoint(path: Path, step: int, optimiser: Optimizer) -> None:
    """Weights that have never had a gradient are still the base encoder's, and are left out."""
    tensors = {"step": tensor(step)}
    for index, weight in enumerate(_weights(optimiser)):
        if state := optimiser.state.get(weight):
            tensors[f"{index}.weight"] = weight
            tensors |= {f"{index}.{name}": state[name] for name in ADAM_STATE}
    with replacing(path) as partial:
        save_file({name: value.detach().cpu().contiguous() for name, value in tensors.items()}, partial)


@no_grad()
def restore_checkpoint(path: Path, optimiser: Optimizer) -> int:
    """The number of steps done. A missing or broken file changes nothing, and gives 0."""
    weights = _weights(optimiser)
    try:
        # Copies, because a mapped file cannot be replaced on every system.
        tensors = {name: value.clone() for name, value in load_file(path).items()}
        step = int(tensors["step"])
        saved = [index for index in range(len(weights)) if f"{index}.weight" in tensors]
        state = {index: {name: tensors[f"{index}.{name}"] for name in ADAM_STATE} for index in saved}
    except (OSError, KeyError, SafetensorError):
        return 0
    if any(tensors[f"{index}.weight"].shape != weights[index].shape for index in saved):
        return 0
    for index in saved:
        weights[index].copy_(tensors[f"{index}.weight"])
    optimiser.load_state_dict(optimiser.state_dict() | {"state": state})
    return step


def _weights(optimiser: Optimizer) -> list[nn.Parameter]:
    """In the order by which the optimiser numbers them."""
    return [weight for group in optimiser.param_groups for weight in group["params"]]
