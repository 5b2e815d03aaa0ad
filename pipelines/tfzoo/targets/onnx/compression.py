"""Stores an ONNX model's weights in fewer bits. A runtime widens them as it loads the model."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import onnx
from onnx import helper, numpy_helper

from tfzoo.targets.compression import Compressor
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
    for graph in graphs:
        for tensor in [t for t in graph.initializer if t.data_type == onnx.TensorProto.FLOAT]:
            name = tensor.name
            if not (made := compressor.compressed(numpy_helper.to_array(tensor), name in read)):
                continue
            stored, scales, widened = f"{name}/stored", f"{name}/scales", name
            tensor.CopyFrom(numpy_helper.from_array(made.values, stored))
            # A DequantizeLinear would invite a runtime to round the layer's input too.
            if made.scales is not None:
                widened = f"{name}/levels"
                graph.initializer.append(numpy_helper.from_array(made.scales, scales))
                graph.node.insert(0, helper.make_node("Mul", [widened, scales], [name], scales))
            cast = helper.make_node("Cast", [stored], [widened], stored, to=onnx.TensorProto.FLOAT)
            graph.node.insert(0, cast)
    (folder / FILE).write_bytes(model.SerializeToString(deterministic=True))
    check(folder / FILE)
    return {}
