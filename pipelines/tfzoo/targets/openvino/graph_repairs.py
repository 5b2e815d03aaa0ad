"""Respells TensorFlow ops that OpenVINO's frontend misreads, in ways that mean the same."""

from collections.abc import Sequence

import numpy as np

from tfzoo.graph import DType, Graph, Node, Tensor, op_kinds
from tfzoo.graph.contexts import Contexts, is_branch, is_loop_merge
from tfzoo.graph.fake_quant import FAKE_QUANTS, Levels, levels_of
from tfzoo.graph.interpreter import evaluate
from tfzoo.records.fix import Fix


def apply(graph: Graph) -> list[Fix]:
    return [
        _keep_negative_scores(graph),
        _fence_off_transposes(graph),
        _spell_out_quantising(graph),
    ]


def _fence_off_transposes(graph: Graph) -> Fix:
    """Keeps the frontend's transposes away from the ops that they would confuse.

    The frontend moves its layout changes through these ops, and then takes the wrong axes.

    It moves none through a Reshape, and the optimiser removes one that changes nothing.
    """
    gathers = [node for node in graph.of_op("GatherV2") if evaluate(node.inputs[2]) != 0]
    confused = [*graph.of_op(("LogSoftmax", "Tile")), *gathers]
    nodes = [node for node in confused if node.inputs[0].dtype.is_float]
    for node in nodes:
        data, *rest = node.inputs
        inputs = [graph.add("Reshape", f"{node.name}/in", _with_shape(graph, data), T=data.dtype)]
        inner = graph.add(node.op, f"{node.name}/fenced", inputs + rest, **node.attrs)
        graph.become(node, "Reshape", _with_shape(graph, inner), T=data.dtype)
    detail = "Kept in TensorFlow's layout, or OpenVINO takes the wrong axes beside a convolution."
    return Fix.exact("openvino_layout", [node.name for node in nodes], detail)


def untie_constants_of_nested_loops(graph: Graph, outputs: Sequence[Tensor]) -> None:
    """Drops the control inputs that put constants in a loop, where one loop holds another.

    The frontend follows them from the inner loop into the outer one, and then lacks inputs.
    """
    if len({node.attr("frame_name") for node in graph.of_op(op_kinds.ENTERS)}) < 2:
        return
    contexts = Contexts(graph.ancestors(outputs))

    def loops_around(node: Node) -> int:
        return sum(is_loop_merge(opener.node) for opener in contexts.running(node))

    if any(loops_around(node) > 1 for node in graph.of_op(op_kinds.BACK_EDGES)):
        for node in graph.of_op("Const"):
            if not any(is_branch(opener.node) for opener in contexts.running(node)):
                graph.connect(node, controls=[])


def _with_shape(graph: Graph, tensor: Tensor) -> list[Tensor]:
    name = f"{tensor.node.name}/shape"
    return [tensor, graph.add("Shape", name, [tensor], T=tensor.dtype, out_type=DType("int32"))]


def _spell_out_quantising(graph: Graph) -> Fix:
    """Replaces fake quantisation with plain arithmetic.

    The frontend puts the levels of a narrow range elsewhere, and knows no range per channel.
    """
    names = []
    for node in graph.of_op(FAKE_QUANTS):
        misread = node.attr("narrow_range") or node.op.endswith("PerChannel")
        if misread and (levels := levels_of(node)):
            _quantise(graph, node, levels)
            names.append(node.name)
    return Fix.exact("openvino_fake_quant", names, "Spelled out, or OpenVINO takes other levels.")


def _quantise(graph: Graph, node: Node, levels: Levels) -> None:
    low, high, step = levels
    divisor = np.where(step == 0, np.float32(1), step)
    value = node.inputs[0]
    steps = [("Maximum", low), ("Minimum", high), ("Sub", low), ("Mul", 1 / divisor), ("Add", 0.5)]
    for op, operand in [*steps, ("Floor", None), ("Mul", step), ("Add", low)]:
        more = [] if operand is None else [graph.constant(node.name, operand, np.float32)]
        value = graph.add(op, f"{node.name}/{op}", [value, *more], T=value.dtype)
    graph.become_identity(node, value)


def _keep_negative_scores(graph: Graph) -> Fix:
    """Gives old suppression ops a score threshold that drops nothing.

    The frontend gives the versions without a score threshold a threshold of zero.
    """
    nodes = graph.of_op(("NonMaxSuppression", "NonMaxSuppressionV2"))
    for node in nodes:
        boxes, scores, most, *overlap = node.inputs
        overlap = overlap or [
            graph.constant(f"{node.name}/iou", node.attr("iou_threshold", 0.5), np.float32)
        ]
        lowest = graph.constant(f"{node.name}/score_threshold", -np.inf, np.float32)
        inputs = [boxes, scores, most, *overlap, lowest]
        graph.become(node, "NonMaxSuppressionV3", inputs, T=DType("float32"))
    detail = "Written with a score threshold of -inf, or OpenVINO drops negative scores."
    return Fix.exact("openvino_nms", [node.name for node in nodes], detail)
