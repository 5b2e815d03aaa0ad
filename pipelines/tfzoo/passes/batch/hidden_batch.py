"""Finds the batch size of a graph whose inputs leave it open, while its layers do not.

It is written into the inputs, from where `input_shapes` frees it like any other. A graph
that joins rows into groups keeps its open size, and a note names the group's.
"""

import math
from dataclasses import replace

from tfzoo.graph import Node, Tensor, op_kinds
from tfzoo.graph.interpreter import evaluate
from tfzoo.graph.shapes import recorded_shape, set_input_shape
from tfzoo.passes.base import Pass, Phase, Report
from tfzoo.passes.draft import Draft
from tfzoo_runtime.errors import listing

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


@Pass.define("hidden_batch", Phase.FREEZING, exact=True)
def reveal(draft: Draft, report: Report) -> Draft | None:
    placeholders = [draft.graph[port.placeholder] for port in draft.inputs]
    open_batch = [node for node in placeholders if (node.attr("shape") or [0])[0] == -1]
    batched = {node.out() for node in open_batch}
    for node in draft.path() if open_batch else ():
        data = next((tensor for tensor in node.inputs if tensor in batched), None)
        if data is None or node.op not in _KEEPS_SAMPLES_APART or not recorded_shape(node.out()):
            continue
        if batch := _fixed_batch(node, data):
            for placeholder in open_batch:
                set_input_shape(placeholder, [batch, *placeholder.attr("shape")[1:]])
            return None
        if node.op == "Reshape" and (group := _samples_grouped(node, data)):
            return _in_groups(draft, report, group)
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


def _in_groups(draft: Draft, report: Report, group: int) -> Draft | None:
    """Makes one group the batch wherever a size has to be chosen, as for made-up inputs."""
    opened = [port for port in draft.inputs if (port.device_shape or [])[:1] == [-1]]
    if not opened:
        return None
    names = listing(port.tensor for port in opened)
    report.note(f"The graph takes rows in groups, so {names} needs a multiple of {group} rows.")
    inputs = [
        replace(port, device_shape=[group, *port.device_shape[1:]])
        if port in opened and port.device_shape
        else port
        for port in draft.inputs
    ]
    return replace(draft, inputs=inputs)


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
