"""Replaces what OpenVINO's frontend lacks, with the lowerings of `graph.lowering`."""

from collections.abc import Sequence

from tfzoo.graph import Graph, Tensor
from tfzoo.graph.lowering import lower, narrow_floats
from tfzoo.graph.lowering.complex_numbers import split_constants
from tfzoo.passes.batch import static_branches
from tfzoo.records.fix import Fix
from tfzoo.targets.openvino.branches import branches_with_loops, outline_branches
from tfzoo.targets.openvino.nodes import Model, Node, keep_on_host, kind, variable_inputs


def apply(graph: Graph, outputs: Sequence[Tensor], fold_branches: bool) -> list[Fix]:
    fixes = [lower(graph), narrow_floats(graph)]
    split_constants(graph)
    if fold_branches or branches_with_loops(graph, outputs):
        fixes.append(static_branches.fold(graph, outputs))
    return fixes


def outline(graph: Graph, outputs: Sequence[Tensor]) -> Fix:
    detail = "Written as an If, since OpenVINO cannot read a loop between Switch and Merge."
    return Fix.exact("openvino_loop_in_branch", outline_branches(graph, outputs), detail)


def keep_spectra_on_host(model: Model) -> None:
    """Keeps a device from the way between a Fourier transform and its logarithm.

    A spectrum's range is far wider than FP16's. The way has one product at most, the filter bank.
    """
    products: dict[Node, int] = {}  # on the way to each node from a transform
    for node in model.get_ordered_ops():
        before = [products[v.get_node()] for v in variable_inputs(node) if v.get_node() in products]
        if kind(node) in ("DFT", "RDFT"):
            products[node] = 0
        elif before and kind(node) == "Log":
            _keep_with_producers(node, products)
        elif before and "Convolution" not in kind(node) and kind(node) != "ShapeOf":
            count = max(before) + (kind(node) == "MatMul")
            if count <= 1:
                products[node] = count


def _keep_with_producers(last: Node, among: dict[Node, int]) -> None:
    pending = [last]
    seen: set[Node] = set()
    while pending:
        node = keep_on_host(pending.pop())
        producers = {value.get_node() for value in variable_inputs(node)} - seen
        pending += [producer for producer in producers if producer in among]
        seen |= producers
