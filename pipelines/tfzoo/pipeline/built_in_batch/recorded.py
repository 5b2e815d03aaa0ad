"""Reads a built-in batch size off the shapes that the graph's writer recorded."""

import math
from typing import NamedTuple

from tfzoo.graph import Node, Tensor, op_kinds
from tfzoo.graph.interpreter import evaluate
from tfzoo.graph.shapes import recorded_shape
from tfzoo.passes.draft import Draft
from tfzoo_runtime.ports import Input

_KEEPS_SAMPLES_APART = (
    op_kinds.IDENTITIES
    | op_kinds.SWITCHES
    | op_kinds.MERGES
    | op_kinds.ADDS
    | op_kinds.DIVISIONS
    | op_kinds.CONVOLUTIONS
    | op_kinds.FUSED_BATCH_NORMS
    | op_kinds.named(
        "MatMul BiasAdd Mul Sub Maximum Minimum Cast Abs Relu Relu6 Elu Selu LeakyRelu Tanh "
        "Sigmoid Softplus MaxPool AvgPool MaxPool3D AvgPool3D LRN Pad MirrorPad ConcatV2 "
        "ResizeBilinear ResizeNearestNeighbor DepthToSpace SpaceToDepth Reshape"
    )
)


class NeededRows(NamedTuple):
    """How many rows the layers take."""

    size: int
    is_group: bool  # any multiple of the size will do


def rows_needed(draft: Draft, opened: list[Input]) -> NeededRows | None:
    batched = {draft.graph[port.placeholder].out() for port in opened}
    for node in draft.path() if opened else ():
        data = next((tensor for tensor in node.inputs if tensor in batched), None)
        if data is None or node.op not in _KEEPS_SAMPLES_APART or not recorded_shape(node.out()):
            continue
        if batch := _fixed_batch(node, data):
            return NeededRows(batch, is_group=False)
        if node.op == "Reshape" and (group := _samples_grouped(node, data)):
            return NeededRows(group, is_group=True)
        if _first_size(node.out()) == -1 and (node.op != "Reshape" or _same_samples(node, data)):
            batched.update(
                node.out(port) for port in range(2 if node.op in op_kinds.SWITCHES else 1)
            )
    return None


def _samples_grouped(reshape: Node, data: Tensor) -> int | None:
    """Returns how many samples the reshape joins into one row, if that is several."""
    before, after = _sample_size(data), _sample_size(reshape.out())
    if _first_size(reshape.out()) != -1 or not before or not after:
        return None
    return after // before if after > before and after % before == 0 else None


def _first_size(tensor: Tensor) -> int:
    return (recorded_shape(tensor) or [0])[0]


def _sample_size(tensor: Tensor) -> int | None:
    sizes = (recorded_shape(tensor) or [0, 0])[1:]
    return math.prod(sizes) if min(sizes, default=1) > 0 else None


def _same_samples(reshape: Node, data: Tensor) -> bool:
    return _sample_size(data) is not None and _sample_size(data) == _sample_size(reshape.out())


def _fixed_batch(node: Node, data: Tensor) -> int | None:
    if "BackpropInput" in node.op:
        sizes = evaluate(node.inputs[0])
        return None if sizes is None or sizes[0] < 1 else int(sizes[0])
    first = _first_size(node.out())
    if first < 1:
        return None
    if node.op == "Reshape":
        flattens = first > 1 and recorded_shape(node.out()) == [first, -1]
        return first if flattens or _same_samples(node, data) else None
    return first if node.op == "ConcatV2" else None
