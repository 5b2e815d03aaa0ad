"""Makes a float64 model a float32 one."""

import numpy as np

from tfzoo.graph import op_kinds
from tfzoo.graph.graph import Graph
from tfzoo.graph.node import Node
from tfzoo.lowering.draft import GraphDraft
from tfzoo.passes.base import Pass, Phase, Report
from tfzoo.sources.checkpoint.tensors import DType

_DOUBLE = DType("float64")
_NARROWER = {_DOUBLE: DType("float32"), DType("complex128"): DType("complex64")}
_TELLING = op_kinds.CONVOLUTIONS | op_kinds.MATRIX_PRODUCTS | {"Placeholder"}


@Pass.define("float64_to_float32", Phase.LOWERING, exact=False)
def narrow(draft: GraphDraft, report: Report) -> None:
    """Narrows every tensor, the inputs too, if an input or a layer is float64.

    In other models float64 only divides sizes, where rounding could change a shape.
    """
    graph = draft.graph
    is_double = any(node.out().dtype == _DOUBLE for node in graph.of_op(_TELLING))
    narrowed = [node for node in graph if is_double and _narrow(graph, node)]
    report.fixed(narrowed, "Computed in float32. tfzoo.load still takes and gives float64.")


def _narrow(graph: Graph, node: Node) -> bool:
    if node.op == "Const":
        if (dtype := _NARROWER.get(node.attr("dtype"))) is not None:
            with np.errstate(over="ignore"):
                graph.become_constant(node, node.value.astype(dtype.numpy))
        return dtype is not None
    return node.retype(_NARROWER)
