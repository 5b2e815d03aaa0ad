"""Ops on padded sequences."""

from tfzoo.graph import Node
from tfzoo.graph.terms import Term
from tfzoo.lowering.rules import rule


@rule("ReverseSequence", on=("onnx",))
def _without_empty_sequences(node: Node, x: Term, lengths: Term) -> list[Term]:
    """ONNX Runtime 1.11 leaves a row of length 0 unwritten. Reversing one step changes nothing."""
    shortest = x.shape[node.attr("seq_dim")].pair("Minimum", 1)
    lengths = lengths.cast(shortest.dtype).pair("Maximum", shortest).cast(lengths.dtype)
    return [
        x.op("ReverseSequence", lengths, **{k: node.attr(k, 0) for k in ("seq_dim", "batch_dim")})
    ]
