"""Fixes the inputs' sizes, and computes ahead what follows from known sizes."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tfzoo.config.schema import Config
from tfzoo.data.choice import open_dataset
from tfzoo.graph import Graph, Node, Tensor, op_kinds
from tfzoo.graph.interpreter import Interpreter, Traced
from tfzoo.graph.shapes import infer_shapes
from tfzoo.passes.frozen import FrozenModel
from tfzoo.targets.portable.options import ShapeOptions
from tfzoo_runtime.errors import TfzooError, listing
from tfzoo_runtime.ports import Input, Port

_MOST_FOLDED_BYTES = 2**20


def inputs_for(frozen: FrozenModel, config: Config) -> list[Input]:
    """Returns the inputs with the shapes that `target.static_shapes` asks for."""
    is_static = ShapeOptions.of(config.target).static_shapes
    return _static_inputs(frozen.inputs) if is_static else frozen.inputs


def with_one_sample(inputs: list[Input]) -> list[Input]:
    """Returns the inputs with an open batch as 1."""
    # Beside an input with a fixed number of rows, an open first axis may be no batch.
    if any(port.shape[0] not in (-1, 1) for port in inputs if port.shape):
        return inputs
    return [replace(port, shape=port.shape and [1, *port.shape[1:]]) for port in inputs]


def _static_inputs(inputs: Sequence[Input]) -> list[Input]:
    """Returns the inputs at their `device_shape`, and with an open batch as 1."""
    fixed = with_one_sample([replace(p, shape=p.device_shape or p.shape) for p in inputs])
    if still_open := [f"{p.tensor} {p.shape or 'of unknown rank'}" for p in fixed if is_open(p)]:
        raise TfzooError(
            f"target.static_shapes needs every size, and {listing(still_open)} leaves some open. "
            "Give the shape in model.inputs."
        )
    return fixed


def with_known_ranks(frozen: FrozenModel, config: Config, inputs: list[Input]) -> list[Input]:
    """Gives an input of unknown rank that of a sample, as ONNX and TFLite both want one."""
    if all(port.shape is not None for port in inputs):
        return inputs
    sample = open_dataset(frozen, config).sample(0, inputs)
    return [
        replace(port, shape=[-1] * sample[port.tensor].ndim) if port.shape is None else port
        for port in inputs
    ]


def is_open(port: Port) -> bool:
    return port.shape is None or -1 in port.shape


def fold_known_shapes(graph: Graph, outputs: Sequence[Tensor]) -> None:
    """Makes constants of the sizes that TensorFlow can infer, and of all that they decide."""
    conditional = graph.descendants(graph.of_op(op_kinds.CONTROL_FLOW))
    if not (readers := [node for node in graph.of_op("Shape") if node not in conditional]):
        return
    shapes = infer_shapes(graph)
    known: dict[Tensor, Traced] = {}
    for node in readers:
        if (shape := shapes[str(node.inputs[0])]) is not None:
            known |= _known_sizes(graph, node, np.array(shape, node.out().dtype.numpy))
    interpreter = Interpreter(known)
    followers = graph.descendants(known) - conditional
    values = {node: interpreter.constant(node.out()) for node in graph if node in followers}
    for node, value in values.items():
        is_small = value is not None and value.nbytes <= _MOST_FOLDED_BYTES
        if is_small and node.op not in ("Split", "Unpack") and not node.controls:
            graph.become_constant(node, np.array(value, node.out().dtype.numpy))
    graph.prune([*outputs, *graph.of_op("Placeholder")])


def _known_sizes(graph: Graph, reader: Node, shape: np.ndarray) -> dict[Tensor, Traced]:
    """Returns the whole shape if it is known, or else those slices of it that are."""
    if -1 not in shape:
        return {reader.out(): Traced(shape)}
    interpreter = Interpreter({reader.out(): Traced(shape)})
    slices = [node for node in graph.consumers(reader) if node.op == "StridedSlice"]
    values = {
        node.out(): interpreter.constant(node.out())
        for node in slices
        if reader.out() not in node.inputs[1:]
    }
    return {
        t: Traced(value) for t, value in values.items() if value is not None and -1 not in value
    }
