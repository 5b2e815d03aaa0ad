"""A node of the editable graph, and one of its output tensors."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from tfzoo.graph import attributes, dtypes
from tfzoo.graph.signatures import AttrValue
from tfzoo.sources.checkpoint.tensors import UNKNOWN_DTYPE, DType, shape_from_proto, to_array

RECORDED_SHAPES = "_output_shapes"


class Origin(NamedTuple):
    """How a node that passes made or changed relates to the source graph."""

    sources: tuple[str, ...] = ()  # the source's tensors; none if they go by the node's own name
    passes: tuple[str, ...] = ()  # the passes that made or changed it, in their order
    intermediate: bool = False  # it is only a step towards them, and does not have their values


class Node:
    """One op of a graph.

    Change `op`, `inputs` and `controls` through the Graph, which keeps `readers` true.
    """

    __slots__ = (
        "array",
        "attrs",
        "controls",
        "device",
        "inputs",
        "name",
        "op",
        "origin",
        "readers",
    )

    def __init__(self, name: str, op: str, attrs: dict[str, AttrValue], device: str = "") -> None:
        self.name = name
        self.op = op
        self.attrs = attrs  # the values are shared between copies, and so never edited
        self.device = device
        self.inputs: tuple[Tensor, ...] = ()
        self.controls: tuple[Node, ...] = ()
        self.readers: dict[Node, None] = {}  # by data or control; a dict keeps their order
        self.array: np.ndarray | None = None
        self.origin: Origin | None = None  # None while the node is as the source has it

    def __repr__(self) -> str:
        return f"{self.name} ({self.op})"

    def out(self, port: int = 0) -> "Tensor":
        return Tensor(self, port)

    def attr(self, name: str, default: Any = None) -> Any:
        return attributes.decode(self.attrs[name]) if name in self.attrs else default

    def set(self, **attrs: Any) -> None:
        self.attrs.update({name: attributes.encode(value) for name, value in attrs.items()})

    def retype(self, changes: Mapping[DType, DType]) -> bool:
        """Replaces these dtypes in the attributes, and returns whether the node had any."""
        new: dict[str, Any] = {}
        for name, attr in self.attrs.items():
            if attr.type and self.attr(name) in changes:
                new[name] = changes[self.attr(name)]
            elif attr.list.type and not changes.keys().isdisjoint(self.attr(name)):
                new[name] = [changes.get(each, each) for each in self.attr(name)]
        self.set(**new)
        return bool(new)

    @property
    def value(self) -> np.ndarray:
        """A Const holds this value, which is read-only."""
        if self.array is None:
            self.array = to_array(self.attrs["value"].tensor, self.name)
        return self.array

    @property
    def value_shape(self) -> list[int]:
        """A Const has this shape, which is known without decoding its value."""
        if self.array is not None:
            return list(self.array.shape)
        return shape_from_proto(self.attrs["value"].tensor.tensor_shape) or []

    @property
    def parents(self) -> list["Node"]:
        return [*(tensor.node for tensor in self.inputs), *self.controls]


class Tensor(NamedTuple):
    """One output of a node."""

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
        """The dtype follows from the op's signature or, for an unknown op, from its readers'.

        Where nothing tells it, it is `UNKNOWN_DTYPE`, which cannot be fed or computed with.
        """
        node = self.node
        if own := dtypes.output_dtype(node.op, node.attrs, self.port):
            return own
        for reader in node.readers:
            if self in reader.inputs:
                taken = dtypes.input_dtype(reader.op, reader.attrs, reader.inputs.index(self))
                if taken:
                    return taken
        return dtypes.customary_dtype(node.attrs, self.port) or UNKNOWN_DTYPE
