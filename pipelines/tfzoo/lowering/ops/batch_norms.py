"""Batch normalisation by the statistics of its own batch."""

from tfzoo.graph import Node
from tfzoo.graph.terms import Term
from tfzoo.lowering.rules import rule

_FACTOR = "exponential_avg_factor"


@rule("FusedBatchNormV3", on=("onnx",))
def _without_averaging(node: Node, x: Term, *operands: Term) -> list[Term] | None:
    """tf2onnx takes the moving statistics of a node that also updates them."""
    if not node.attr("is_training", True) or node.attr(_FACTOR, 1) == 1:
        return None
    if any(t.node is node and t.port for reader in node.readers for t in reader.inputs):
        return None
    return [x.op(node.op, *operands, **{**node.attrs, _FACTOR: 1.0})]
