"""The shapes of tensors. A size of -1 is open, and None stands for an unknown rank.

`recorded_shape` is free, and holds until a size changes. `infer_shapes` then asks TensorFlow.
The interpreter applies `SHAPE_RULES` as it goes, to sizes that only a run's values decide.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tfzoo.graph import op_kinds
from tfzoo.graph.attributes import shape_attr
from tfzoo.graph.graph import Graph
from tfzoo.graph.importing import WEIGHT_BYTES, imported_natively
from tfzoo.graph.node import RECORDED_SHAPES, Node, Tensor
from tfzoo.graph.serialise import large_constants

Shape = list[int] | None
_Sizes = tuple[int, ...]


def recorded_shape(tensor: Tensor) -> Shape:
    """Returns the shape that the graph's writer recorded, if it did."""
    node = tensor.node
    if node.op == "Const":
        return node.value_shape
    if node.op in op_kinds.PLACEHOLDERS or node.op in op_kinds.VARIABLES:
        return node.attr("shape")
    for name in (RECORDED_SHAPES, "output_shapes"):
        shapes = node.attr(name) or []
        if tensor.port < len(shapes):
            return shapes[tensor.port]
    return None


def fed_shape(tensor: Tensor) -> Shape:
    """Returns the shape of a tensor that becomes an input: the recorded one, or its queue's."""
    recorded = recorded_shape(tensor)
    if recorded is not None or not tensor.op.startswith("QueueDequeue"):
        return recorded
    queue, *count = tensor.inputs
    shapes = queue.node.attr("shapes") or []
    element = shapes[tensor.port] if tensor.port < len(shapes) else None
    if element is None or not count:
        return element
    return [int(count[0].node.value) if count[0].op == "Const" else -1, *element]


def set_input_shape(placeholder: Node, shape: Sequence[int] | None) -> None:
    placeholder.attrs["shape"] = shape_attr(shape)


def forget_recorded_shapes(node: Node) -> None:
    node.attrs.pop(RECORDED_SHAPES, None)


def infer_shapes(graph: Graph) -> dict[str, Shape]:
    """Returns each tensor's static shape, by name, as TensorFlow infers it from the inputs'."""
    native = imported_natively(graph, large_constants(graph, WEIGHT_BYTES))
    names = (f"{name}:{port}" for name in graph.nodes for port in range(native.output_count(name)))
    return {name: native.shape(name) for name in names}


def _windowed(node: Node, x: np.ndarray, window: Any, channels: int) -> _Sizes:
    if node.attr("data_format", "NHWC") != "NHWC":
        raise ValueError("channels first")
    sizes = np.array(x.shape[1:3])
    if node.attr("padding") == "EXPLICIT":
        sizes = sizes + np.reshape(node.attr("explicit_paddings"), (4, 2))[1:3].sum(1)
    if node.attr("padding") != "SAME":
        sizes = sizes - (np.array(window) - 1) * node.attr("dilations", [1] * 4)[1:3]
    return (x.shape[0], *-(-sizes // node.attr("strides")[1:3]), channels)


def _space_to_batch(node: Node, x: np.ndarray, block: np.ndarray, pads: np.ndarray) -> _Sizes:
    return (x.shape[0] * block.prod(), *(x.shape[1:3] + pads.sum(1)) // block, x.shape[3])


def _batch_to_space(node: Node, x: np.ndarray, block: np.ndarray, crops: np.ndarray) -> _Sizes:
    return (x.shape[0] // block.prod(), *x.shape[1:3] * block - crops.sum(1), x.shape[3])


def _product(node: Node, a: np.ndarray, b: np.ndarray) -> _Sizes:
    rows = a.shape[-1 if node.attr("transpose_a") or node.attr("adj_x") else -2]
    columns = b.shape[-2 if node.attr("transpose_b") or node.attr("adj_y") else -1]
    return (*np.broadcast_shapes(a.shape[:-2], b.shape[:-2]), rows, columns)


def _joined(node: Node, *operands: np.ndarray) -> _Sizes:
    *parts, axis = operands
    shape = list(parts[0].shape)
    shape[axis.item()] = sum(part.shape[axis.item()] for part in parts)
    return tuple(shape)


_SAME_SHAPE = op_kinds.FUSED_BATCH_NORMS | op_kinds.named(
    "BiasAdd Relu Relu6 LeakyRelu Elu Selu Softplus Sigmoid Softmax Tanh Exp Log Sqrt Rsqrt Neg "
    "Abs Square Floor Ceil Round Cast LRN AddN FakeQuantWithMinMaxVars FakeQuantWithMinMaxArgs "
    "FakeQuantWithMinMaxVarsPerChannel Erf Erfc Softsign LogSoftmax Reciprocal"
)
_BROADCASTS = (
    op_kinds.ADDS
    | op_kinds.DIVISIONS
    | op_kinds.named("Sub Mul Pow Maximum Minimum SquaredDifference")
)

# A rule gives the shape of an op's first output. Of its operands, only the integers need be known.
SHAPE_RULES: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(_SAME_SHAPE, lambda node, x, *rest: x.shape),
    **dict.fromkeys(_BROADCASTS, lambda node, a, b: np.broadcast_shapes(a.shape, b.shape)),
    **dict.fromkeys(op_kinds.RESIZES, lambda node, x, size: (x.shape[0], *size, x.shape[3])),
    **dict.fromkeys(op_kinds.MATRIX_PRODUCTS, _product),
    **dict.fromkeys(
        ("MaxPool", "AvgPool"),
        lambda node, x: _windowed(node, x, node.attr("ksize")[1:3], x.shape[3]),
    ),
    **dict.fromkeys(
        ("Pad", "PadV2", "MirrorPad"), lambda node, x, widths, *rest: x.shape + widths.sum(1)
    ),
    "Conv2D": lambda node, x, w: _windowed(node, x, w.shape[:2], w.shape[3]),
    "DepthwiseConv2dNative": lambda node, x, w: _windowed(
        node, x, w.shape[:2], w.shape[2] * w.shape[3]
    ),
    "Conv2DBackpropInput": lambda node, shape, w, x: shape,
    "RandomUniform": lambda node, shape: (),  # dropout's noise, which may be for a training batch
    "CropAndResize": lambda node, x, boxes, images, size: (len(boxes), *size, x.shape[3]),
    "SpaceToBatchND": _space_to_batch,
    "BatchToSpaceND": _batch_to_space,
    "ConcatV2": _joined,
    "Tile": lambda node, x, multiples: x.shape * multiples,
    "GatherNd": lambda node, x, places: (*places.shape[:-1], *x.shape[places.shape[-1] :]),
    "ArgMax": lambda node, x, axis: np.delete(x.shape, axis),
}
