"""Stores an ONNX model's weights in fewer bits. A runtime widens them as it loads the model."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from tfzoo.targets.compression import Compressed, Compressor, Constant
from tfzoo.targets.onnx.shields import LAYERS
from tfzoo.targets.onnx.writer import FILE, WEIGHTS_FILE, check
from tfzoo_runtime.errors import TfzooError

_READERS_OF_WEIGHTS = {*LAYERS, "Einsum", "Gather", "Transpose", "Reshape", "LSTM", "GRU", "RNN"}


def graphs_in(graph: onnx.GraphProto) -> Iterator[onnx.GraphProto]:
    """Yields the graph, and the bodies of its loops and branches."""
    yield graph
    for node in graph.node:
        for attribute in node.attribute:
            if attribute.HasField("g"):
                yield from graphs_in(attribute.g)


def compress(folder: Path, compressor: Compressor) -> dict[str, Any]:
    if (folder / WEIGHTS_FILE).exists():
        raise TfzooError(
            "On onnx, this target.precision takes at most 2 GiB of float32 weights. "
            "Leave target.precision out."
        )
    model = onnx.load(folder / FILE)
    graphs = list(graphs_in(model.graph))
    nodes = (node for graph in graphs for node in graph.node)
    read = {name for node in nodes if node.op_type in _READERS_OF_WEIGHTS for name in node.input}
    constants = [
        Constant((graph, tensor), numpy_helper.to_array(tensor), tensor.name in read)
        for graph in graphs
        for tensor in graph.initializer
        if tensor.data_type == onnx.TensorProto.FLOAT
    ]
    for (graph, tensor), made in compressor.compressed(constants):
        _widen(graph, tensor, made)
    (folder / FILE).write_bytes(model.SerializeToString(deterministic=True))
    check(folder / FILE)
    return {}


def _widen(graph: onnx.GraphProto, tensor: onnx.TensorProto, made: Compressed) -> None:
    """Stores the smaller form, and computes the tensor from it, last step first.

    A DequantizeLinear would invite a runtime to round the layer's input too.
    """
    name = result = tensor.name
    shape = np.array(made.shape, np.int64) if made.shape else None
    for op, role, operand in (("Reshape", "shape", shape), ("Mul", "scales", made.scales)):
        if operand is not None:
            given, source = f"{name}/{role}", f"{name}/before_{role}"
            graph.initializer.append(numpy_helper.from_array(operand, given))
            graph.node.insert(0, helper.make_node(op, [source, given], [result], given))
            result = source
    tensor.CopyFrom(numpy_helper.from_array(made.values, stored := f"{name}/stored"))
    cast = helper.make_node("Cast", [stored], [result], stored, to=onnx.TensorProto.FLOAT)
    graph.node.insert(0, cast)
