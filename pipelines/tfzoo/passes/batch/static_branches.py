"""Folds the conditionals that the inputs' shapes decide.

The side that such shapes never take need not fit them: CRF decoding has one for sequences of a
single step. TensorFlow then cannot import the graph, nor OpenVINO convert it.
"""

from collections.abc import Sequence

import numpy as np

from tfzoo.graph import Graph, Node, Tensor, op_kinds, shape_attr, static_shapes
from tfzoo.graph.contexts import is_branch
from tfzoo.graph.interpreter import Interpreter
from tfzoo.graph.match import skip
from tfzoo.graph.shapes import Shape, infer_shapes, set_input_shape
from tfzoo.passes.base import Pass, Phase, Report
from tfzoo.passes.draft import Draft
from tfzoo.passes.reading import dead_branches
from tfzoo_runtime.errors import TensorFlowError

DETAIL = "folded to the side that runs for inputs of these shapes"


@Pass.define("static_branches", Phase.FREEZING, exact=True)
def fold_unfitting(draft: Draft, report: Report) -> None:
    """Acts only where the configured shapes would keep TensorFlow from importing the graph."""
    graph = draft.graph
    sized = {
        port.placeholder: port.shape
        for port in draft.inputs
        if _settles_a_size(port.shape, graph[port.placeholder].attr("shape"))
    }
    if not sized or draft.detector or not _decided_by_shapes(graph):
        return
    probe = graph.copy()
    for name, shape in sized.items():
        set_input_shape(probe[name], shape)
    try:
        infer_shapes(probe)
    except TensorFlowError:
        report.fixed(_fold(graph, probe, draft.outputs), DETAIL)
        graph.prune([*draft.outputs, *(graph[port.placeholder] for port in draft.inputs)])


def fold(graph: Graph, outputs: Sequence[Tensor]) -> list[Node]:
    """Folds by the shapes that the graph's placeholders have. The graph then needs pruning."""
    return _fold(graph, graph.copy(outputs), outputs)


def _settles_a_size(given: Shape, declared: Shape) -> bool:
    if given is None or declared is None:
        return given is not None
    return any(old == -1 != new for old, new in zip(declared, given, strict=False))


def _decided_by_shapes(graph: Graph) -> list[Node]:
    """Returns the Switches whose predicates read nothing of the inputs but shapes."""
    varying = graph.descendants(
        graph.of_op("Placeholder"), through=lambda node: node.op not in op_kinds.SHAPE_READERS
    )
    return [node for node in graph if is_branch(node) and node.inputs[1].node not in varying]


def _fold(graph: Graph, probe: Graph, outputs: Sequence[Tensor]) -> list[Node]:
    """`probe` is a copy with the shapes that decide. Earlier conditionals go first, so that no
    side is imported before it is known whether it runs."""
    ends = [probe.tensor(str(output)) for output in outputs]
    folded: list[Node] = []
    examined: set[Node] = set()
    while pending := [node for node in _decided_by_shapes(probe) if node not in examined]:
        later = probe.descendants(pending)
        first = [node for node in pending if node.inputs[1].node not in later] or pending
        examined.update(first)
        for name, taken in _predicates(probe, first).items():
            for each in (graph, probe):
                each.set_input(each[name], 1, each.constant(f"{name}/predicate", taken))
        folded += dead_branches.fold(graph, outputs, lambda variable: None)
        dead_branches.fold(probe, ends, lambda variable: None)
        probe.prune(ends)
    return folded


def _predicates(probe: Graph, switches: list[Node]) -> dict[str, np.ndarray]:
    """Returns the value of each predicate that is known, by the name of its Switch."""
    needed = probe.copy(switch.inputs[1] for switch in switches)
    try:
        while _learn_shapes(needed):
            pass
    except TensorFlowError:  # the shapes do not fit for another reason, which a later step reports
        return {}
    interpreter = Interpreter()
    values = {s.name: interpreter.constant(needed.tensor(str(s.inputs[1]))) for s in switches}
    return {name: value for name, value in values.items() if value is not None}


def _learn_shapes(probe: Graph) -> bool:
    """Writes into the graph what TensorFlow can infer, and returns whether that was new."""
    shapes = infer_shapes(probe)
    learnt = [_learn_array(probe, node, shapes) for node in probe.of_op("TensorArrayV3")]
    readers = probe.of_op("Shape")
    sizes = [*readers, *(node for reader in readers for node in probe.consumers(reader))]
    return static_shapes.fold(probe, sizes, shapes) or any(learnt)


def _learn_array(graph: Graph, array: Node, shapes: dict[str, Shape]) -> bool:
    """Tells the op that stacks an array the number and the shape of its elements."""
    users = [n for n in graph if n.inputs and n.op.startswith("TensorArray") and _uses(n, array)]
    sizes = [n for n in users if n.op == "TensorArraySizeV3" and not array.attr("dynamic_size")]
    for node in sizes:
        graph.become_identity(node, array.inputs[0])
    written = (shapes[str(node.inputs[2])] for node in users if node.op == "TensorArrayWriteV3")
    element = next((shape for shape in written if shape is not None and -1 not in shape), None)
    gathers = [node for node in users if node.op == "TensorArrayGatherV3"]
    vague = [node for node in gathers if element not in (None, node.attr("element_shape"))]
    for node in vague:
        node.attrs["element_shape"] = shape_attr(element)
    return bool(sizes or vague)


def _uses(node: Node, array: Node) -> bool:
    return skip(node.inputs[0], op_kinds.CARRIERS).node is array
