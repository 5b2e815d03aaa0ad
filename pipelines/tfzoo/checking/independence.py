"""Proves that a model's outputs follow from its inputs' shapes alone.

Such outputs are constant at each shape, so one comparison there covers every input.
"""

from dataclasses import replace

from tfzoo.checking.verdicts import CONSTANT, Finding
from tfzoo.graph import Node, op_kinds, static_shapes
from tfzoo.graph.match import skip
from tfzoo.graph.shapes import infer_shapes
from tfzoo.passes.frozen import FrozenModel
from tfzoo_runtime.comparison.values import EMPTY

_SETTLED = "agrees, and follows from the shapes of the inputs alone"
_SIZE_READERS = op_kinds.named("Shape ShapeN Size Rank TensorListLength")
_KEEPS_SIZE = op_kinds.IDENTITIES | {"TensorListFromTensor"}


def ignores_values(frozen: FrozenModel) -> bool:
    """Returns whether no value of any input can change any output."""
    graph = frozen.reference.copy()
    shapes = infer_shapes(graph)
    if not graph.of_op(op_kinds.CONTROL_FLOW):
        readers = graph.of_op(_SIZE_READERS)
        static_shapes.fold(graph, graph.descendants(readers), shapes)
    filled = [graph[port.placeholder] for port in frozen.inputs if 0 not in (port.shape or ())]
    drawn = graph.of_op(op_kinds.RANDOM)
    reached = graph.descendants([*filled, *drawn], through=lambda n: not _measures_inputs(n))
    return all(
        graph.tensor(name).node not in reached or 0 in (shapes[name] or ())
        for name in frozen.output_names
    )


def settled(finding: Finding) -> Finding:
    """Returns the finding on an output of such a model, where being constant is no gap."""
    check = finding.check
    if check.detail not in (CONSTANT, EMPTY):
        return finding
    return finding._replace(check=replace(check, verdict="passed", detail=_SETTLED))


def _measures_inputs(node: Node) -> bool:
    """The size of any later tensor may follow from values, as a count of detections does."""
    return node.op in _SIZE_READERS and all(
        skip(each, _KEEPS_SIZE).op in op_kinds.PLACEHOLDERS for each in node.inputs
    )
