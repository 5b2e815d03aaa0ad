"""Rewrites what tf2onnx writes in forms that TensorRT 8.2 refuses."""

from collections.abc import Iterator

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from tfzoo.targets.onnx.flow import names_read
from tfzoo.targets.onnx.opsets import nodes_in

_MOVES = ("Identity", "Reshape", "Transpose", "Squeeze", "Unsqueeze", "Slice", "Split", "Gather")


def rewrite(graph: onnx.GraphProto) -> None:
    nodes = [new for node in graph.node for new in _forms(graph, node)]
    del graph.node[:]
    graph.node.extend(nodes)
    _take_floats(graph)
    _give_integers(graph)
    _drop_unused_bytes(graph)
    del graph.value_info[:]  # it has bytes where there are none now


def _forms(graph: onnx.GraphProto, node: onnx.NodeProto) -> Iterator[onnx.NodeProto]:
    if node.op_type in ("QuantizeLinear", "DequantizeLinear"):
        yield from _learnt_rounding(graph, node)
        return
    settings = {each.name: each for each in node.attribute}
    if node.op_type == "TopK" and "sorted" in settings:
        settings["sorted"].i = 1
    yield node


def _learnt_rounding(graph: onnx.GraphProto, node: onnx.NodeProto) -> Iterator[onnx.NodeProto]:
    """Its zero point is rarely 0, so it is computed in floats, on levels that count from there."""
    (x, step, zero_point), (result,) = node.input, node.output
    if node.op_type == "DequantizeLinear":
        yield helper.make_node("Mul", [x, step], [result], node.name)
        return
    zero = numpy_helper.to_array(next(c for c in graph.initializer if c.name == zero_point))
    scaled, rounded, low, high = (f"{result}/{part}" for part in ("in", "rounded", "low", "high"))
    for name, level in ((low, np.iinfo(zero.dtype).min), (high, np.iinfo(zero.dtype).max)):
        limit = np.array(level - zero.item(), np.float32)
        graph.initializer.append(numpy_helper.from_array(limit, name))
    yield helper.make_node("Div", [x, step], [scaled], scaled)
    yield helper.make_node("Round", [scaled], [rounded], rounded)
    yield helper.make_node("Clip", [rounded, low, high], [result], node.name)


def _take_floats(graph: onnx.GraphProto) -> None:
    """Makes floats of each input of bytes that the model only moves and casts."""
    for port in graph.input:
        if port.type.tensor_type.elem_type == TensorProto.UINT8:
            _retype(graph, port.name, TensorProto.FLOAT, readers=("Cast", "Shape"))


def _give_integers(graph: onnx.GraphProto) -> None:
    """Makes int32 of the bytes that a cast gives, where they only go on to the outputs."""
    for node in graph.node:
        wanted = next((each for each in node.attribute if each.name == "to"), None)
        is_to_bytes = wanted is not None and wanted.i == TensorProto.UINT8
        if wanted and is_to_bytes and _retype(graph, node.output[0], TensorProto.INT32):
            wanted.i = TensorProto.INT32


def _retype(graph: onnx.GraphProto, tensor: str, kind: int, readers: tuple[str, ...] = ()) -> bool:
    """Gives the type to the ends that hold the tensor, unless other ops compute on it."""
    moved = {tensor}
    for node in graph.node:
        if node.op_type in _MOVES and node.input[0] in moved:
            moved.update(node.output)
    reading = {node.op_type for node in nodes_in(graph) if moved.intersection(node.input)}
    if not reading <= {*_MOVES, *readers}:
        return False
    for port in (*graph.input, *graph.output):
        if port.name in moved:
            port.type.tensor_type.elem_type = kind
    return True


def _drop_unused_bytes(graph: onnx.GraphProto) -> None:
    read = set(names_read(graph.node))
    for place, constant in reversed(list(enumerate(graph.initializer))):
        if constant.data_type == TensorProto.UINT8 and constant.name not in read:
            del graph.initializer[place]
