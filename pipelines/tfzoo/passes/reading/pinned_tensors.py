"""Replaces the tensors of `model.constants` by their values."""

from typing import Any

import numpy as np

from tfzoo.graph import Graph, Node, Tensor
from tfzoo.graph.contexts import Contexts
from tfzoo.graph.shapes import recorded_shape
from tfzoo.passes import names
from tfzoo.passes.base import Pass, Phase, Report
from tfzoo.passes.draft import Draft, reads_data
from tfzoo_runtime.errors import TfzooError


class UnfittingValue(TfzooError):
    """A tensor cannot be pinned to this value."""


@Pass.define("pinned_tensors", Phase.INFERENCE, exact=False)
def pin_configured(draft: Draft, report: Report) -> None:
    pinned, described = [], []
    for constant in draft.config.constants:
        if constant.optional and names.find(draft, constant.tensor) is None:
            continue
        tensor = names.require(draft, constant.tensor, "constants")
        if constant.value is None and tensor.op == "PlaceholderWithDefault":
            draft.graph.become_identity(tensor.node, tensor.inputs[0])
            pinned.append(tensor.node)
            described.append(f"{tensor} = its default")
            continue
        pinned.append(pin(draft.graph, tensor, constant.value))
        described.append(f"{tensor} = {constant.value}")
    report.fixed(pinned, ", ".join(described))


def is_pinned(node: Node) -> bool:
    """Returns whether the node is a constant that `model.constants` asked for."""
    passes = node.origin.passes if node.origin else ()
    return node.op == "Const" and pin_configured.name in passes


def pin(graph: Graph, tensor: Tensor, value: Any) -> Node:
    """Puts a constant in the tensor's place, and returns it."""
    node, array = tensor.node, _as_value(tensor, value)
    context = Contexts(graph.ancestors([node], stop=reads_data)).of(tensor)
    if tensor.port or any(t.node is node and t.port for r in node.readers for t in r.inputs):
        node = graph.constant(f"{node.name}/pinned", array).node
        graph.redirect(tensor, node.out())
    else:
        graph.become_constant(node, array)
    graph.connect(node, controls=[graph.anchor(opener) for opener in context[-1:]])
    return node


def _as_value(tensor: Tensor, value: Any) -> np.ndarray:
    dtype, shape = tensor.dtype, recorded_shape(tensor)
    try:
        given = np.asarray(value)
        if dtype == "string":
            array = np.char.encode(given.astype(str)).astype(object)
        else:
            if given.dtype.kind not in "fiub":
                raise ValueError("it is not a number")
            array = given.astype(dtype.numpy)
            if not dtype.is_float and (array != given).any():
                raise ValueError("it would be rounded")
        # Graphs from TensorFlow 1.0 and before may record an unknown shape as a scalar's.
        return np.broadcast_to(array, shape) if shape and min(shape) >= 0 else array
    except ValueError as error:
        raise UnfittingValue(
            f"model.constants: {value!r} does not fit {tensor}, which is {dtype}"
            f"{'' if shape is None else f' of shape {shape}'}. Give a value of that kind."
        ) from error
