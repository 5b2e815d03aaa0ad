"""Find the batch size of a graph whose inputs leave it open, while its layers do not.

It is written into the inputs, from where `baked_shapes` frees it like any other.
"""

import math

from tfzoo.graph import Node, Tensor, op_kinds, shape_attr
from tfzoo.graph.evaluate import evaluate
from tfzoo.passes.work import Work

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


def apply(work: Work) -> None:
    placeholders = [work.graph[port.placeholder] for port in work.inputs]
    open_batch = [node for node in placeholders if (node.attr("shape") or [0])[0] == -1]
    batched = {node.out() for node in open_batch}
    for node in work.path() if open_batch else ():
        data = next((tensor for tensor in node.inputs if tensor in batched), None)
        if data is None or node.op not in _KEEPS_SAMPLES_APART or not node.out().shape:
            continue
        if batch := _fixed_batch(node, data):
            for placeholder in open_batch:
                placeholder.attrs["shape"] = shape_attr([batch, *placeholder.attr("shape")[1:]])
            return
        if _first_size(node.out()) == -1 and (node.op != "Reshape" or _same_samples(node, data)):
            batched.update(
                node.out(port) for port in range(2 if node.op in op_kinds.SWITCHES else 1)
            )


def _first_size(tensor: Tensor) -> int:
    return (tensor.shape or [0])[0]


def _sample_size(tensor: Tensor) -> int | None:
    sizes = (tensor.shape or [0, 0])[1:]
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
        flattens = first > 1 and node.out().shape == [first, -1]
        return first if flattens or _same_samples(node, data) else None
    return first if node.op == "ConcatV2" else None
