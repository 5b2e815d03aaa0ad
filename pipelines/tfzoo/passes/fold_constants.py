"""Compute ahead what does not depend on the inputs, and drop nodes that do nothing."""

import numpy as np

from tfzoo.graph import Graph, Node, Tensor, op_kinds
from tfzoo.graph.evaluate import evaluate
from tfzoo.graph.kernels import KERNELS, compute
from tfzoo.passes.work import Work

_SMALL_BYTES = 4096  # a result may outgrow its operands up to this
_LARGE_BYTES = 2**28  # past this a second copy costs more than the folding saves


def apply(work: Work) -> None:
    graph, outputs = work.graph, {output.node for output in work.outputs}
    folded = []
    for node in graph.ancestors(work.outputs):
        if node.op == "Transpose" and _undoes_its_input(node):
            graph.become_identity(node, node.inputs[0].inputs[0])
        if node.op in op_kinds.IDENTITIES:
            if node not in outputs:
                _bypass(graph, node)
        elif node not in outputs and _fold(graph, node):
            folded.append(node)
    graph.prune(work.outputs)
    work.report("fold_constants", folded, False, "computed ahead")


def _bypass(graph: Graph, node: Node) -> None:
    source = node.inputs[0]
    # An Identity on a Switch, or with control inputs, ties other nodes to a branch or a loop.
    if node.controls or source.op in op_kinds.CONTROL_FLOW:
        return
    graph.redirect(node.out(), source)
    for reader in list(node.readers):
        graph.connect(reader, controls=[source.node if c is node else c for c in reader.controls])


def _undoes_its_input(node: Node) -> bool:
    inner: Tensor = node.inputs[0]
    if inner.op != "Transpose":
        return False
    first, second = evaluate(inner.inputs[1]), evaluate(node.inputs[1])
    return first is not None and second is not None and np.array_equal(np.argsort(first), second)


def _fold(graph: Graph, node: Node) -> bool:
    if node.op not in KERNELS or any(tensor.op != "Const" for tensor in node.inputs):
        return False
    operands = [tensor.node.value for tensor in node.inputs]
    size = sum(operand.nbytes for operand in operands)
    results = compute(node, operands) if size < _LARGE_BYTES else None
    if results is None or len(results) != 1 or results[0].nbytes > max(2 * size, _SMALL_BYTES):
        return False
    if results[0].dtype != node.out().dtype.numpy:
        return False
    controls = [control for tensor in node.inputs for control in tensor.node.controls]
    graph.become_constant(node, results[0])
    graph.connect(node, controls=[*node.controls, *controls])
    return True
