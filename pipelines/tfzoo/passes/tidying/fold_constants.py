"""Computes ahead what does not depend on the inputs, and drops nodes that do nothing."""

import numpy as np

from tfzoo.graph import Graph, Node, Tensor, op_kinds
from tfzoo.graph.interpreter import Traced, apply_kernel, evaluate
from tfzoo.graph.kernels import is_foldable
from tfzoo.graph.match import Op, matches_at
from tfzoo.passes.base import Pass, Phase, Report
from tfzoo.passes.draft import Draft

_SMALL_BYTES = 4096  # a result may outgrow its operands up to this
_LARGE_BYTES = 2**28  # past this a second copy costs more than the folding saves
_TWO_TRANSPOSES = Op("Transpose", Op("Transpose", "x", "first", direct=True), "second")


@Pass.define("fold_constants", Phase.TIDYING, exact=True)
def fold(draft: Draft, report: Report) -> None:
    graph, outputs = draft.graph, {output.node for output in draft.outputs}
    folded = []
    for node in graph.ancestors(draft.outputs):
        for found in matches_at(node, _TWO_TRANSPOSES):
            if _are_inverse(found["first"], found["second"]):
                graph.become_identity(node, found["x"])
        if node.op in op_kinds.IDENTITIES:
            if node not in outputs:
                _bypass(graph, node)
        elif node not in outputs and _fold(graph, node):
            folded.append(node)
    graph.prune(draft.outputs)
    report.fixed(folded, "computed ahead")


def _bypass(graph: Graph, node: Node) -> None:
    source = node.inputs[0]
    # An Identity on a Switch, or with control inputs, ties other nodes to a branch or a loop.
    if node.controls or source.op in op_kinds.CONTROL_FLOW:
        return
    graph.redirect(node.out(), source)
    for reader in list(node.readers):
        graph.connect(reader, controls=[source.node if c is node else c for c in reader.controls])


def _are_inverse(first_order: Tensor, second_order: Tensor) -> bool:
    first, second = evaluate(first_order), evaluate(second_order)
    return first is not None and second is not None and np.array_equal(np.argsort(first), second)


def _fold(graph: Graph, node: Node) -> bool:
    if not is_foldable(node.op) or any(tensor.op != "Const" for tensor in node.inputs):
        return False
    operands = [tensor.node.value for tensor in node.inputs]
    size = sum(operand.nbytes for operand in operands)
    results = apply_kernel(node, [*map(Traced, operands)]) if size < _LARGE_BYTES else None
    if results is None or len(results) != 1:
        return False
    value = results[0].array
    if value.nbytes > max(2 * size, _SMALL_BYTES) or value.dtype != node.out().dtype.numpy:
        return False
    controls = [control for tensor in node.inputs for control in tensor.node.controls]
    graph.become_constant(node, value)
    graph.connect(node, controls=[*node.controls, *controls])
    return True
