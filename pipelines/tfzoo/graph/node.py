"""A node of the editable graph, and one of its output tensors."""

from typing import Any, NamedTuple

import numpy as np

from tfzoo.graph import attributes, op_kinds
from tfzoo.sources.checkpoint.tensors import DType, shape_from_proto, to_array


class Node:
    """Change `op`, `inputs` and `controls` through the Graph, which keeps `readers` true."""

    __slots__ = ("array", "attrs", "controls", "device", "inputs", "name", "op", "readers")

    def __init__(self, name: str, op: str, attrs: dict[str, Any], device: str = "") -> None:
        self.name = name
        self.op = op
        self.attrs = attrs  # AttrValue messages, shared between copies and so never edited
        self.device = device
        self.inputs: tuple[Tensor, ...] = ()
        self.controls: tuple[Node, ...] = ()
        self.readers: dict[Node, None] = {}  # by data or control; a dict keeps their order
        self.array: np.ndarray | None = None

    def __repr__(self) -> str:
        return f"{self.name} ({self.op})"

    def out(self, port: int = 0) -> "Tensor":
        return Tensor(self, port)

    def attr(self, name: str, default: Any = None) -> Any:
        return attributes.decode(self.attrs[name]) if name in self.attrs else default

    def set(self, **attrs: Any) -> None:
        self.attrs.update({name: attributes.encode(value) for name, value in attrs.items()})

    @property
    def value(self) -> np.ndarray:
        """A Const's value; read-only."""
        if self.array is None:
            self.array = to_array(self.attrs["value"].tensor, self.name)
        return self.array

    @property
    def value_shape(self) -> list[int]:
        """A Const's shape, without decoding it."""
        if self.array is not None:
            return list(self.array.shape)
        return shape_from_proto(self.attrs["value"].tensor.tensor_shape) or []

    @property
    def parents(self) -> list["Node"]:
        return [*(tensor.node for tensor in self.inputs), *self.controls]


class Tensor(NamedTuple):
    node: Node
    port: int = 0

    def __str__(self) -> str:
        return f"{self.node.name}:{self.port}"

    @property
    def op(self) -> str:
        return self.node.op

    @property
    def inputs(self) -> tuple["Tensor", ...]:
        return self.node.inputs

    @property
    def dtype(self) -> DType:
        """From the node's attributes, for the ops that models use."""
        node = self.node
        fixed = op_kinds.FIXED_DTYPES.get(node.op, ())
        if self.port < len(fixed) and fixed[self.port]:
            return DType(fixed[self.port])
        if optional := op_kinds.OPTIONAL_DTYPE_ATTRIBUTES.get((node.op, self.port)):
            return DType(node.attr(*optional))
        for name in op_kinds.USUAL_DTYPE_ATTRIBUTES:
            found = node.attr(name)
            if isinstance(found, list):
                found = found[self.port] if self.port < len(found) else None
            if isinstance(found, DType):
                return found
        return DType("float32")

    @property
    def shape(self) -> list[int] | None:
        """What the graph's writer recorded, if anything. `tfzoo.tf.infer_shapes` computes it."""
        node = self.node
        if node.op == "Const":
            return node.value_shape
        if node.op in op_kinds.PLACEHOLDERS or node.op in op_kinds.VARIABLES:
            return node.attr("shape")
        for name in ("_output_shapes", "output_shapes"):
            shapes = node.attr(name) or []
            if self.port < len(shapes):
                return shapes[self.port]
        return None
