"""Repairs on the TensorFlow graph for what OpenVINO's frontend misreads."""

from collections.abc import Sequence

import numpy as np

from tfzoo.graph import Graph, Node, Tensor, op_kinds
from tfzoo.graph.builder import Builder
from tfzoo.graph.contexts import Contexts, is_branch, is_loop_merge
from tfzoo.graph.interpreter import evaluate
from tfzoo.lowering.draft import GraphDraft
from tfzoo.passes.base import Pass, Phase, Report


@Pass.define("openvino_layout", Phase.LOWERING, exact=True)
def fence_off_transposes(draft: GraphDraft, report: Report) -> None:
    """Keeps the frontend's transposes away from the ops that they would confuse.

    The frontend moves its layout changes through these ops, and then takes the wrong axes.

    It moves none through a Reshape, and the optimiser removes one that changes nothing.
    """
    graph = draft.graph
    gathers = [node for node in graph.of_op("GatherV2") if evaluate(node.inputs[2]) != 0]
    confused = [*graph.of_op(("LogSoftmax", "Tile")), *gathers]
    nodes = [node for node in confused if node.inputs[0].dtype.is_float]
    for node in nodes:
        data, *rest = node.inputs
        add = Builder(graph, node.name)
        inner = add(node.op, add("Reshape", data, add("Shape", data)), *rest, **node.attrs)
        graph.become(node, "Reshape", [inner, add("Shape", inner)])
    detail = "Kept in TensorFlow's layout, or OpenVINO takes the wrong axes beside a convolution."
    report.fixed(nodes, detail)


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


@Pass.define("complex_constants", Phase.LOWERING, exact=True)
def split_complex_constants(draft: GraphDraft, report: Report) -> None:
    """Builds each complex constant from two real ones."""
    graph = draft.graph
    for node in graph.of_op("Const"):
        if node.attr("dtype") == "complex64":
            parts = [graph.constant(node.name, each) for each in (node.value.real, node.value.imag)]
            for part in parts:
                graph.connect(part.node, controls=node.controls)
            graph.become(node, "Complex", parts, Tout=np.complex64)
