"""What tracing needs beyond the graph's own kernels: selection ops, and the layers' shapes."""

from typing import Any

import numpy as np

from tfzoo.graph import Node, op_kinds
from tfzoo.graph.kernels import KERNELS, Kernel
from tfzoo.tasks.detection.boxes import suppress

Shape = tuple[int, ...]

COMBINED = "CombinedNonMaxSuppression"
SUPPRESSIONS = op_kinds.named(
    "NonMaxSuppression NonMaxSuppressionV2 NonMaxSuppressionV3 NonMaxSuppressionV4 "
    f"NonMaxSuppressionV5 {COMBINED}"
)
RESIZES = op_kinds.named("ResizeBilinear ResizeNearestNeighbor ResizeBicubic ResizeArea")


def _suppression(node: Node, boxes: np.ndarray, scores: np.ndarray, *limits: Any) -> list[Any]:
    most, *rest = (limit.item() for limit in limits)
    overlap = rest[0] if rest else node.attr("iou_threshold", 0.5)
    kept = suppress(boxes, scores, most, overlap, rest[1] if len(rest) > 1 else -np.inf)
    padding = (0, most - len(kept) if node.attr("pad_to_max_output_size") else 0)
    kept_scores = [np.pad(scores[kept], padding)] if node.op == "NonMaxSuppressionV5" else []
    return [np.pad(kept, padding), *kept_scores, np.int32(len(kept))]


def _combined(node: Node, boxes: np.ndarray, scores: np.ndarray, *limits: Any) -> list[Any]:
    per_class, total, overlap, threshold = (limit.item() for limit in limits)
    classes = scores.shape[2]
    boxes = np.broadcast_to(boxes[0], (*scores.shape[1:], 4))
    found = [
        [*boxes[index, label], scores[0, index, label], label]
        for label in range(classes)
        for index in suppress(boxes[:, label], scores[0, :, label], per_class, overlap, threshold)
    ]
    if node.attr("pad_per_class"):
        total = min(total, per_class * classes)
    found = sorted(found, key=lambda row: -row[4])[:total]
    rows = np.zeros((1, total, 6), np.float32)
    rows[0, : len(found)] = np.reshape(found, (-1, 6))
    corners = rows[..., :4].clip(0, 1) if node.attr("clip_boxes", True) else rows[..., :4]
    return [corners, rows[..., 4], rows[..., 5], np.array([len(found)], np.int32)]


def _top_k(node: Node, x: np.ndarray, k: np.ndarray) -> list[np.ndarray]:
    order = np.argsort(-x, axis=-1, kind="stable")[..., : k.item()]
    return [np.take_along_axis(x, order, -1), order.astype(np.int32)]


def _pad(node: Node, x: np.ndarray, widths: np.ndarray, value: Any = 0) -> np.ndarray:
    return np.pad(x, widths, constant_values=value)


VALUES: dict[str, Kernel] = {
    **KERNELS,
    **dict.fromkeys(SUPPRESSIONS, _suppression),
    COMBINED: _combined,
    "TopKV2": _top_k,
    "Where": lambda node, x: np.argwhere(x),
    "Pad": _pad,
    "PadV2": _pad,
    "AddN": lambda node, *parts: sum(parts),
    "LinSpace": lambda node, first, last, count: np.linspace(first, last, count, dtype=first.dtype),
    "ShapeN": lambda node, *parts: [np.array(part.shape, np.int32) for part in parts],
}


def _windowed(node: Node, x: np.ndarray, window: Any, channels: int) -> Shape:
    if node.attr("data_format", "NHWC") != "NHWC":
        raise ValueError("channels first")
    sizes = np.array(x.shape[1:3])
    if node.attr("padding") == "VALID":
        sizes = sizes - (np.array(window) - 1) * node.attr("dilations", [1] * 4)[1:3]
    return (x.shape[0], *-(-sizes // node.attr("strides")[1:3]), channels)


def _space_to_batch(node: Node, x: np.ndarray, block: np.ndarray, pads: np.ndarray) -> Shape:
    return (x.shape[0] * block.prod(), *(x.shape[1:3] + pads.sum(1)) // block, x.shape[3])


def _batch_to_space(node: Node, x: np.ndarray, block: np.ndarray, crops: np.ndarray) -> Shape:
    return (x.shape[0] // block.prod(), *x.shape[1:3] * block - crops.sum(1), x.shape[3])


def _product(node: Node, a: np.ndarray, b: np.ndarray) -> Shape:
    rows = a.shape[-1 if node.attr("transpose_a") or node.attr("adj_x") else -2]
    columns = b.shape[-2 if node.attr("transpose_b") or node.attr("adj_y") else -1]
    return (*np.broadcast_shapes(a.shape[:-2], b.shape[:-2]), rows, columns)


def _joined(node: Node, *operands: np.ndarray) -> Shape:
    *parts, axis = operands
    shape = list(parts[0].shape)
    shape[axis.item()] = sum(part.shape[axis.item()] for part in parts)
    return tuple(shape)


_SAME_SHAPE = op_kinds.FUSED_BATCH_NORMS | op_kinds.named(
    "BiasAdd Relu Relu6 LeakyRelu Elu Selu Softplus Sigmoid Softmax Tanh Exp Log Sqrt Rsqrt Neg "
    "Abs Square Floor Ceil Round Cast LRN AddN FakeQuantWithMinMaxVars FakeQuantWithMinMaxArgs "
    "FakeQuantWithMinMaxVarsPerChannel"
)
_BROADCASTS = (
    op_kinds.ADDS | op_kinds.DIVISIONS | op_kinds.named("Sub Mul Maximum Minimum SquaredDifference")
)

# The shape of an op's first output, from operands of which only the integers need be known.
SHAPES: dict[str, Kernel] = {
    **dict.fromkeys(_SAME_SHAPE, lambda node, x, *rest: x.shape),
    **dict.fromkeys(_BROADCASTS, lambda node, a, b: np.broadcast_shapes(a.shape, b.shape)),
    **dict.fromkeys(RESIZES, lambda node, x, size: (x.shape[0], *size, x.shape[3])),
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
    "ArgMax": lambda node, x, axis: np.delete(x.shape, axis),
}
