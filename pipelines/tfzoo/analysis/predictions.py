"""Finds the prediction behind the arithmetic that a loss does to it before any label comes in."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from tfzoo.analysis.flow import LOOKUPS, LOSS_OP, Flow
from tfzoo.analysis.loss import DIFFERENCES, Split
from tfzoo.graph import Node, Tensor, op_kinds
from tfzoo.graph.match import skip
from tfzoo.graph.shapes import recorded_shape

ACTIVATIONS = op_kinds.named("Softmax Sigmoid Tanh")
LAYOUT = op_kinds.IDENTITIES | op_kinds.RESHAPES | {"Transpose"}
SLICES = op_kinds.named("Slice StridedSlice Split SplitV Unpack")
CLIPS = op_kinds.named("Minimum Maximum ClipByValue")
# A loss applies these to an error or a probability. A convolution here has a fixed filter.
_PENALTIES = op_kinds.CONVOLUTIONS | op_kinds.named(
    "Log Log1p LogSoftmax Square SquaredDifference Pow Abs"
)
# These read an answer off a prediction.
_VERDICTS = op_kinds.named(
    "ArgMax ArgMin TopKV2 Multinomial Round Sign Greater GreaterEqual Less LessEqual Neg"
)
# These fit a prediction to a penalty: a margin, a scale, a guard against log(0).
_ADJUSTMENTS = op_kinds.ADDS | op_kinds.DIVISIONS | SLICES | CLIPS | {"Mul", "Cast"}
# TensorFlow itself gives these names to identities and reshapes, in lower case and without "_".
_TENSORFLOWS_NAMES = op_kinds.named(
    "switcht switchf predid controldependency read flatten tensordot loc scale"
)


class Trail(NamedTuple):
    """The predictions that a node's value was worked out from, and what was done to them."""

    origins: tuple[Tensor, ...]
    penalised: bool = False
    logged: bool = False
    paired: bool = False  # it sets two copies of one network against each other


class Predictions:
    """Follows the model's nodes in order, and notes each one that is no prediction itself."""

    def __init__(self, split: Split) -> None:
        self._flow = flow = split.flow
        self.trails: dict[Node, Trail] = {}
        self.normalised: set[Node] = set()  # such as embeddings of unit length
        self._unadjusted: dict[Node, tuple[Tensor, ...]] = {}
        for node in flow.order:
            operands = flow.results_in(node)
            if node in split.model and operands and not self._applies_weights(node, operands):
                if found := self._before_adjustment(node, operands):
                    self._unadjusted[node] = found
                if trail := self._follow(node, operands):
                    self.trails[node] = trail

    def origins(self, tensor: Tensor) -> tuple[Tensor, ...]:
        trail = self.trails.get(tensor.node)
        return trail.origins if trail else (tensor,)

    def unadjusted(self, tensor: Tensor) -> tuple[Tensor, ...]:
        """Returns the predictions before any slice, shift, scale, clip or difference."""
        if trail := self.trails.get(tensor.node):
            return trail.origins
        return self._unadjusted.get(tensor.node, (tensor,))

    def scored_by(self, reader: Node, tensor: Tensor) -> tuple[Tensor, ...]:
        """Returns the predictions that this node of the loss scores when it reads the tensor."""
        flow = self._flow
        plain = [t for t in reader.inputs if not flow.layers[t.node] and flow.data(t)]
        if reader.op == "L2Loss":
            return self.unadjusted(tensor)
        if LOSS_OP.search(reader.op):
            while _flattens_for_a_loss(tensor):
                tensor = tensor.inputs[0]
            return (tensor,)
        if reader.op in DIFFERENCES and plain and tensor.dtype.is_float:
            return (_before_shared_steps(flow, tensor, plain[0]),)
        if reader.op in LOOKUPS and tensor.op == "Reshape" and not is_named(tensor.node):
            others = set(flow.graph.consumers(tensor)) - flow.machinery - {reader}
            tensor = tensor if others else tensor.inputs[0]  # flattened only to be indexed
        return self.origins(tensor)

    def _applies_weights(self, node: Node, operands: list[Tensor]) -> bool:
        trail = self.trails.get(operands[0].node)
        adds_weight_decay = node.op in op_kinds.ADDS and trail and trail.logged
        return bool(self._flow.kernel(node)) and not adds_weight_decay

    def _before_adjustment(self, node: Node, operands: list[Tensor]) -> tuple[Tensor, ...]:
        found = _merged(self.unadjusted(tensor) for tensor in operands)
        if node.op == "Sub":
            return found
        if node.op in LAYOUT:
            is_own = is_named(node) or (node.op != "Identity" and found == tuple(operands))
            return () if is_own else found
        if node.op in op_kinds.DIVISIONS and len(operands) == 2:
            probabilities = self.unadjusted(operands[0])  # normalised once more, or made odds
            return probabilities if probabilities[0].op in ACTIVATIONS else ()
        if node.op in op_kinds.SELECTS and len(operands) == 1:  # a mask
            return found
        alone = sum(bool(self._flow.data(tensor)) for tensor in node.inputs) == 1
        return found if node.op in _ADJUSTMENTS and alone else ()

    def _follow(self, node: Node, operands: list[Tensor]) -> Trail | None:
        trails = [self.trails[t.node] for t in operands if t.node in self.trails]
        paired = any(trail.paired for trail in trails) or self._pairs_copies(node, operands)
        logged = any(trail.logged for trail in trails) or node.op.startswith("Log")
        if not paired and node.op in ACTIVATIONS:
            return None
        if not paired and self._normalises(node, operands, logged):
            self.normalised.add(node)
            return None
        if node.op in _PENALTIES or _multiplies_itself(node):
            return Trail(_merged(map(self.unadjusted, operands)), True, logged, paired)
        picks_the_best = node.op in ("Max", "Min") and _rank(node.out()) == 1
        if not (trails or paired or picks_the_best or node.op in _VERDICTS):
            return None
        origins = _merged(map(self.origins, operands))
        penalised = any(trail.penalised for trail in trails)
        # One head's verdict may pick from another's result, as scores pick boxes.
        combines = len({self._flow.kernels[origin.node] for origin in origins}) > 1
        if combines and not (penalised or paired) and len(trails) < len(operands):
            return None
        return Trail(origins, penalised, logged, paired)

    def _pairs_copies(self, node: Node, operands: list[Tensor]) -> bool:
        comparing = DIFFERENCES | op_kinds.MATRIX_PRODUCTS | {"Mul"}
        if node.op not in comparing or len(operands) != 2:
            return False
        flow, (left, right) = self._flow, operands
        each_has_its_own = flow.data(left) & ~flow.data(right) and flow.data(right) & ~flow.data(
            left
        )
        return bool(each_has_its_own) and flow.kernels[left.node] == flow.kernels[right.node]

    def _normalises(self, node: Node, operands: list[Tensor], logged: bool) -> bool:
        """Returns whether the node scales a prediction by a function of itself, such as a norm."""
        scales = node.op in op_kinds.DIVISIONS | {"Mul"} and len(operands) == 2
        untouched = [tensor for tensor in operands if tensor.node not in self.trails]
        return scales and not logged and len(untouched) == 1


def _multiplies_itself(node: Node) -> bool:
    if node.op not in op_kinds.MATRIX_PRODUCTS | {"Mul"}:
        return False
    return len({skip(tensor, LAYOUT | {"Slice", "StridedSlice"}) for tensor in node.inputs}) == 1


def is_named(node: Node) -> bool:
    """Returns whether the author named the node, as authors do for tensors that they fetch."""
    name = re.sub(r"_\d+$", "", node.name.rpartition("/")[2]).lower().replace("_", "")
    return node.op in LAYOUT | {"ArgMax"} and name not in (
        node.op.lower(),
        *_TENSORFLOWS_NAMES,
    )


def _before_shared_steps(flow: Flow, result: Tensor, label: Tensor) -> Tensor:
    """Returns the result from before the steps that the label goes through as well."""
    while True:
        label = skip(label, op_kinds.IDENTITIES | {"Cast"})
        operands = flow.results_in(result.node)
        if not operands or flow.kernel(result.node) or is_named(result.node):
            return result
        if result.op in op_kinds.IDENTITIES | {"Cast"}:
            result = operands[0]
            continue
        joins = len({flow.layers[operand.node] for operand in operands}) > 1
        mirrored = (result.op, len(result.inputs)) == (label.op, len(label.inputs))
        if joins or not mirrored or result.op in op_kinds.CONTROL_FLOW:
            return result
        label, result = label.inputs[result.inputs.index(operands[0])], operands[0]


def _flattens_for_a_loss(tensor: Tensor) -> bool:
    """Returns whether it is the reshape to rows of classes that a cross-entropy op needs."""
    if tensor.op != "Reshape" or is_named(tensor.node):
        return False
    before, after = recorded_shape(tensor.inputs[0]), recorded_shape(tensor)
    if before is None or after is None:
        return tensor.inputs[1].op in ("Concat", "ConcatV2")  # as TensorFlow builds it
    if len(after) != 2 or len(before) < 2 or after[-1] not in (before[-1], -1):
        return False
    return len(before) == 2 or any(size != 1 for size in before[1:-1])


def _rank(tensor: Tensor) -> int | None:
    shape = recorded_shape(tensor)
    return None if shape is None else len(shape)


def _merged(groups: Iterable[tuple[Tensor, ...]]) -> tuple[Tensor, ...]:
    return tuple(dict.fromkeys(tensor for group in groups for tensor in group))
