"""The derivatives of activations, for models whose output is a gradient, such as a force."""

from collections.abc import Callable

from tfzoo.graph.node import Node
from tfzoo.graph.terms import Term
from tfzoo.lowering.rules import rule

Slope = Callable[[Term], Term]

# These ops take the incoming gradient second, after the activation's result.
_BY_RESULT: dict[str, Slope] = {
    "TanhGrad": lambda y: 1 - y * y,
    "SigmoidGrad": lambda y: y * (1 - y),
    "SqrtGrad": lambda y: y.constant(0.5) / y,
    "RsqrtGrad": lambda y: y * y * y * -0.5,
    "ReciprocalGrad": lambda y: y * y * -1,
}
# These take it first. What follows is the activation's operand, or for ELU its result.
_BY_OPERAND: dict[str, Slope] = {
    "ReluGrad": lambda x: x.flag("Greater", 0),
    "Relu6Grad": lambda x: x.flag("Greater", 0) * x.flag("Less", 6),
    "SoftplusGrad": lambda x: x.op("Sigmoid"),
    "EluGrad": lambda y: y.pair("Minimum", 0) + 1,
}


@rule(*_BY_RESULT)
def _by_result(node: Node, result: Term, incoming: Term) -> list[Term]:
    return [incoming * _BY_RESULT[node.op](result)]


@rule(*_BY_OPERAND)
def _by_operand(node: Node, incoming: Term, operand: Term) -> list[Term]:
    return [incoming * _BY_OPERAND[node.op](operand)]


@rule("LeakyReluGrad")
def _leaky_relu(node: Node, incoming: Term, x: Term) -> list[Term]:
    slope = node.attr("alpha", 0.2)
    return [incoming * (x.flag("Greater", 0) * (1 - slope) + slope)]
