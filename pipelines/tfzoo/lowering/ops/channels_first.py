"""What sequences with their channels first need in TFLite, whose converter misreads them."""

from tfzoo.graph import Node
from tfzoo.graph.interpreter import evaluate
from tfzoo.graph.match import skip
from tfzoo.graph.terms import Term
from tfzoo.lowering.rules import rule


@rule("BiasAdd", on=("tflite",))
def _bias_at_any_rank(node: Node, x: Term, bias: Term) -> list[Term] | None:
    """The converter takes NCHW to mean four axes."""
    if node.attr("data_format") != "NCHW" or (rank := x.rank) is None or rank == 4:
        return None
    return [x + bias.reshape(-1, *[1] * (rank - 2))]


@rule("Squeeze", on=("tflite",))
def _squeeze_before_transposing(node: Node, x: Term) -> list[Term] | None:
    """The converter drops a Squeeze that follows a Transpose."""
    moved, axes = skip(x.tensor), node.attr("squeeze_dims")
    if moved.op != "Transpose" or not axes:
        return None
    if (order := evaluate(moved.inputs[1])) is None or order.size - len(axes) < 2:
        return None
    dropped = [int(order[axis]) for axis in axes]
    kept = [axis for axis in order.tolist() if axis not in dropped]
    squeezed = Term(x.builder, moved.inputs[0]).op("Squeeze", squeeze_dims=dropped)
    return [squeezed.op("Transpose", x.vector(*map(sorted(kept).index, kept)))]
