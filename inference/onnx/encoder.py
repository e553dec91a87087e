"""The encoder as a graph from token ids to token vectors, and its tokeniser. This imports torch."""

import logging
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import torch
from torch import Tensor, nn
from transformers import AutoModel

from inference.encoding.encoder import hidden_states, load_encoder
from inference.encoding.hub import ENCODER, load_pretrained, quiet
from inference.onnx.graph import OPSET
from jobs.errors import Refusal

GRAPH, TOKENIZER = "encoder.onnx", "tokenizer.json"
TOLERANCE = 0.01  # of a vector's length


class TokenVectors(nn.Module):
    def __init__(self, model: Any, layers: list[int]) -> None:
        super().__init__()
        self.model, self.layers = model, layers

    def forward(self, input_ids: Tensor, attention_mask: Tensor) -> Tensor:
        # The layers above the last one that is read lead to no output, so the exporter drops them.
        every = self.model(input_ids=input_ids, attention_mask=attention_mask, output_hidden_states=True)
        return torch.cat([every.hidden_states[layer] for layer in self.layers], dim=-1)


def write_encoder(name: str, unit: str, folder: Path) -> dict[str, Any]:
    """Returns what the script must know to cut a text into windows."""
    reader = load_encoder(name)
    # A copy of its own: the reader's may be in half precision, on a GPU, or use operators that ONNX lacks.
    model = load_pretrained(name, ENCODER, AutoModel.from_pretrained)[1]
    model = model.get_encoder() if model.config.is_encoder_decoder else model
    module = TokenVectors(model.float().requires_grad_(False), reader.layers[unit]).eval()
    longest = reader.window + len(reader.opening) + len(reader.closing)
    _export(module, longest, name).save(folder / GRAPH)
    for lengths in ([longest, 5, 2], [2]):
        if not _agrees(module, folder / GRAPH, _inputs(lengths)):
            raise Refusal(
                f"The encoder {Path(name).name} cannot be exported: in ONNX it gives other vectors."
            )
    (folder / TOKENIZER).write_text(reader.tokenizer.to_str(), encoding="utf-8")
    return {key: getattr(reader, key) for key in ("window", "opening", "closing", "padding")}


def _export(module: TokenVectors, longest: int, name: str) -> Any:
    shape = {0: torch.export.Dim("windows"), 1: torch.export.Dim("tokens", max=longest)}
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    try:
        with quiet(), warnings.catch_warnings(action="ignore"):
            program: Any = torch.onnx.export(
                module,
                tuple(_inputs([7, 4]).values()),
                output_names=["vectors"],
                dynamic_shapes=(shape, shape),
                opset_version=OPSET,
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        raise Refusal(f"The encoder {Path(name).name} is of a design that torch cannot export.") from error
    # The exporter's notes name this machine's folders.
    for part in (program.model.graph, *program.model.graph.all_nodes()):
        part.metadata_props.clear()
    return program


def _inputs(lengths: list[int]) -> dict[str, Tensor]:
    mask = (torch.arange(max(lengths)) < torch.tensor(lengths)[:, None]).long()
    return {"input_ids": 5 + torch.arange(mask.numel()).view(mask.shape) % 20, "attention_mask": mask}


def _agrees(module: TokenVectors, path: Path, inputs: dict[str, Tensor]) -> bool:
    """Tracing can fix a length or a branch by mistake, so the graph is tried on other shapes."""
    session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
    (found,) = session.run(None, {name: tensor.numpy() for name, tensor in inputs.items()})
    wanted = torch.cat(hidden_states(module.model, inputs, module.layers), dim=-1).numpy()
    errors = np.linalg.norm(found - wanted, axis=-1) / np.linalg.norm(wanted, axis=-1)
    return bool((errors[inputs["attention_mask"].numpy() == 1] < TOLERANCE).all())
