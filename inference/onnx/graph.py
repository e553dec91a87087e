"""Writing an ONNX graph as arithmetic. torch's exporter takes seconds a graph, and cannot trace a loop."""

from collections.abc import Callable, Iterator
from itertools import count
from typing import Any, NamedTuple

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

OPSET, ML_OPSET, IR_VERSION = 18, 3, 8
ML_DOMAIN = "ai.onnx.ml"
FLOAT, INTEGER = TensorProto.FLOAT, TensorProto.INT64


class Head(NamedTuple):
    """All of a model that follows its encoder."""

    graph: onnx.ModelProto
    settings: dict[str, Any]  # what the script must know to feed it
    holds_vectors: bool  # of the project's texts


def _operator(name: str, reflected: bool = False) -> Callable[["Value", Any], "Value"]:
    return lambda own, other: own.graph.op(name, *((other, own) if reflected else (own, other)))


class Value:
    """A tensor in a graph. Numbers and arrays that meet it become constants."""

    __array_ufunc__ = None  # so that numpy leaves `array * value` to this class

    def __init__(self, graph: "Graph", name: str) -> None:
        self.graph, self.name = graph, name

    __add__, __radd__ = _operator("Add"), _operator("Add", reflected=True)
    __sub__, __rsub__ = _operator("Sub"), _operator("Sub", reflected=True)
    __mul__, __rmul__ = _operator("Mul"), _operator("Mul", reflected=True)
    __truediv__, __matmul__ = _operator("Div"), _operator("MatMul")

    def op(self, name: str, *others: Any, **attributes: Any) -> "Value":
        return self.graph.op(name, self, *others, **attributes)

    def sum(self, axis: int = -1, keep: bool = True) -> "Value":
        return self.op("ReduceSum", np.array([axis]), keepdims=keep)

    def max(self, axis: int = -1, keep: bool = True) -> "Value":
        return self.op("ReduceMax", np.array([axis]), keepdims=keep)

    def with_axis(self, axis: int = -1) -> "Value":
        return self.op("Unsqueeze", np.array([axis]))

    def part(self, start: int, stop: int, axis: int) -> "Value":
        return self.op("Slice", *(np.array([number]) for number in (start, stop, axis)))

    def equals(self, other: Any) -> "Value":
        """As ones and zeros."""
        return self.op("Equal", other).op("Cast", to=FLOAT)

    def unit(self) -> "Value":
        return self / (self * self).sum().op("Sqrt").op("Max", 1e-6)

    def top(self, size: int) -> tuple["Value", "Value"]:
        """The largest of each row, and their columns."""
        values, columns = self.graph.node("TopK", [self, np.array([size])], 2)
        return values, columns

    def rows_of(self, table: np.ndarray) -> "Value":
        """table[self]. A table of half precision stays so in the file."""
        rows = self.graph.op("Gather", table, self)
        return rows.op("Cast", to=FLOAT) if table.dtype == np.float16 else rows


class Graph:
    def __init__(self, outer: "Graph | None" = None) -> None:
        self.root: Graph = outer.root if outer else self
        self.names: Iterator[str] = outer.names if outer else (f"v{number}" for number in count())
        self.nodes: list[onnx.NodeProto] = []
        self.inputs: list[onnx.ValueInfoProto] = []
        self.constants: dict[tuple[Any, ...], TensorProto] = {}

    def input(self, name: str, kind: int, shape: list[Any] | None = None) -> Value:
        self.inputs.append(helper.make_tensor_value_info(name, kind, shape))
        return Value(self, name)

    def op(self, name: str, *inputs: Any, **attributes: Any) -> Value:
        return self.node(name, list(inputs), 1, **attributes)[0]

    def node(self, name: str, inputs: list[Any], outputs: int, **attributes: Any) -> list[Value]:
        names = [next(self.names) for _ in range(outputs)]
        self.nodes.append(helper.make_node(name, list(map(self._name_of, inputs)), names, **attributes))
        return [Value(self, name) for name in names]

    def scan(
        self,
        step: Callable[[Value, Value], tuple[Value, Value]],
        state: np.ndarray,
        rows: Value,
        backwards: bool = False,
    ) -> Value:
        """`step(state, row)` gives the next state and a result for the row. Returns those results."""
        body = Graph(self)
        results = step(*(body.input(next(self.names), FLOAT) for _ in range(2)))
        outputs = [helper.make_tensor_value_info(one.op("Identity").name, FLOAT, None) for one in results]
        directions = {f"scan_{side}_directions": [int(backwards)] for side in ("input", "output")}
        proto = helper.make_graph(body.nodes, "step", body.inputs, outputs)
        return self.node("Scan", [state, rows], 2, body=proto, num_scan_inputs=1, **directions)[1]

    def finished(self, **outputs: tuple[Value, int, list[Any]]) -> onnx.ModelProto:
        """Each output comes with its type and shape."""
        nodes = [helper.make_node("Identity", [value.name], [name]) for name, (value, *_) in outputs.items()]
        typed = [
            helper.make_tensor_value_info(name, kind, shape) for name, (_, kind, shape) in outputs.items()
        ]
        graph = helper.make_graph(self.nodes + nodes, "head", self.inputs, typed, [*self.constants.values()])
        opsets = [helper.make_opsetid("", OPSET), helper.make_opsetid(ML_DOMAIN, ML_OPSET)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=IR_VERSION, producer_name="Leadline")

    def _name_of(self, given: Any) -> str:
        """Only arrays can be whole numbers. A constant that is used twice is stored once."""
        if isinstance(given, Value):
            return given.name
        array = np.asarray(given, order="C")
        if not isinstance(given, np.ndarray) or array.dtype in (np.float64, bool):
            array = array.astype(np.float32)
        key = array.dtype, array.shape, array.tobytes()
        if key not in self.root.constants:
            self.root.constants[key] = numpy_helper.from_array(array, next(self.names))
        return self.root.constants[key].name
