"""Where the model's own computation stops, and why: the candidates for its outputs."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from tfzoo.analysis.flow import Flow
from tfzoo.graph import Node, Tensor, op_kinds
from tfzoo.graph.contexts import Contexts
from tfzoo.passes.draft import reads_data


class Reason(NamedTuple):
    """A reason to take a tensor for an output or, with negative points, not to."""

    points: float
    text: str


FINAL = Reason(2, "is a final result that nothing else reads")
TRAINED = Reason(1.5, "feeds the loss or a metric")
GENERATED = Reason(4, "is fed to a network that also takes real data")
DECIDES = Reason(1.75, "is what a class or a sequence is picked from")
DECODED = Reason(2.5, "is a decoder's result")
LAST_ACTIVATION = Reason(1.25, "is an activation that no layer follows")
NAMED = Reason(0.75, "was given a name of its own")
_SHOWN = Reason(-1, "is shown in a summary")
_SHOWN_PROBABILITY = Reason(2, "is a probability shown in a summary")
_UNUSED = Reason(-2.5, "is a hidden layer or a loop's leftover that nothing reads")

ACTIVATIONS = op_kinds.named("Softmax Sigmoid Tanh")
DECODERS = op_kinds.named("CTCGreedyDecoder CTCBeamSearchDecoder")
# What a loss, a metric or a picture for a summary does to a prediction before using it.
_PREPARATION = (
    op_kinds.IDENTITIES
    | op_kinds.RESHAPES
    | op_kinds.SELECTS
    | op_kinds.DIVISIONS
    | op_kinds.named(
        "Log Log1p LogSoftmax Neg Abs Exp Square SquaredDifference Sqrt Pow Sub Cast Minimum "
        "Maximum Greater GreaterEqual Less LessEqual Equal Slice StridedSlice Gather GatherV2 "
        "GatherNd Pack ConcatV2 Sum Mean Max Min Round Softplus"
    )
)
_LAYOUT = op_kinds.IDENTITIES | op_kinds.RESHAPES
_HIDDEN = op_kinds.EXITS | op_kinds.named(
    "Relu Relu6 MaxPool AvgPool TensorArrayGatherV3 TensorArraySizeV3"
)
_PLUMBING = (
    op_kinds.SWITCHES | op_kinds.ENTERS | op_kinds.BACK_EDGES | {"LoopCond", "TensorArrayWriteV3"}
)


def fetchable_ends(flow: Flow) -> Iterator[tuple[Tensor, Reason]]:
    """Yields the endpoints. For one inside a loop or a branch, what enters that stands in."""
    contexts = Contexts(flow.graph.ancestors(flow.order, stop=reads_data))
    for tensor, reason in _ends(flow):
        while contexts.of(tensor) and tensor.op in op_kinds.CARRIERS | op_kinds.RESHAPES:
            tensor = tensor.inputs[0]
        if not contexts.of(tensor):
            yield tensor, reason


def _ends(flow: Flow) -> Iterator[tuple[Tensor, Reason]]:
    after_layers = flow.graph.descendants(flow.layer_nodes)
    after_layers -= flow.loss | flow.machinery | flow.critics
    hidden = set(flow.graph.ancestors(flow.layer_nodes, controls=False, stop=reads_data))
    for node in flow.order:
        if node.op in ACTIVATIONS and node in flow.model and node not in hidden:
            yield node.out(), LAST_ACTIVATION
        if node in flow.model and node.op not in _PLUMBING:
            yield from _uses(flow, node)
        elif node in after_layers and node.op == "Identity" and not node.readers and is_named(node):
            yield node.out(), FINAL  # such as a count of detections
    for layer in flow.reentries:
        for tensor in layer.inputs:
            if flow.layers[tensor.node] and tensor.node not in flow.critics:
                yield _generated(flow, tensor), GENERATED


def is_named(node: Node) -> bool:
    """Returns whether the author named the node, as authors do for tensors that they fetch."""
    name = re.sub(r"_\d+$", "", node.name.rpartition("/")[2]).lower().replace("_", "")
    return node.op in _LAYOUT | {"Transpose"} and name not in (
        node.op.lower(),
        *("switcht", "switchf", "predid", "controldependency", "read", "flatten"),
    )


def _uses(flow: Flow, node: Node) -> Iterator[tuple[Tensor, Reason]]:
    readers, tensor = flow.graph.consumers(node), node.out()
    if node.op in DECODERS:
        yield tensor, DECODED
    if node.op in DECODERS | {"ArgMax"}:
        yield node.inputs[0], DECIDES
    is_end = not any(reader in flow.model for reader in readers)
    judged = [r for r in readers if r in flow.loss and r not in flow.machinery]
    if not node.readers:
        leftover = node.op in _HIDDEN or (node.inputs and node.inputs[0].op in op_kinds.SWITCHES)
        yield tensor, _UNUSED if leftover else FINAL
    elif any(reader in flow.critics for reader in readers) or not tensor.dtype.is_float:
        return
    elif any(r.op not in op_kinds.ASSIGNMENTS | op_kinds.SHAPE_READERS for r in judged):
        yield _prediction(flow, node), TRAINED
    elif is_end and any(reader.op.endswith("Summary") for reader in readers):
        shown = _prediction(flow, node)
        yield shown, _SHOWN_PROBABILITY if _is_probability(shown) else _SHOWN


def _is_probability(tensor: Tensor) -> bool:
    return (tensor.inputs[0] if tensor.op == "Reshape" else tensor).op == "Softmax"


def _computed(flow: Flow, node: Node) -> list[Tensor]:
    return list(dict.fromkeys(t for t in node.inputs if flow.layers.get(t.node)))


def _prediction(flow: Flow, node: Node) -> Tensor:
    """Returns the tensor from which a loss's first steps start."""
    tensor, named = node.out(), None
    while (operands := _computed(flow, tensor.node)) and _prepares(flow, tensor.node):
        if len({flow.layers[operand.node] for operand in operands}) > 1:
            break
        if (
            tensor.op == "Reshape"
            and _is_probability(tensor)
            and operands[0].inputs[0].op == "Reshape"
        ):
            break  # a softmax over a flattened map, back in the map's shape
        named = tensor if is_named(tensor.node) else named if tensor.op in _LAYOUT else None
        tensor = operands[0]
    return named or tensor


def _prepares(flow: Flow, node: Node) -> bool:
    if node.op in op_kinds.ADDS:  # of a plain number, as opposed to a bias or a skip connection
        return any(not flow.data(t) and not flow.weights[t.node] for t in node.inputs)
    if node.op in op_kinds.CONVOLUTIONS | {"Mul"}:  # a fixed filter, a mask or a weighting
        return not flow.kernel(node)
    return node.op in _PREPARATION


def _generated(flow: Flow, tensor: Tensor) -> Tensor:
    """Returns the network's result that reaches a critic through padding and scaling."""
    for node in reversed(flow.graph.ancestors([tensor], controls=False, stop=reads_data)):
        if flow.layers[node] == flow.layers[tensor.node] and node.op in ACTIVATIONS:
            return node.out()
    while tensor.op in ("Pad", "MirrorPad", "ConcatV2") and _computed(flow, tensor.node):
        tensor = _computed(flow, tensor.node)[0]
    return _prediction(flow, tensor.node)
