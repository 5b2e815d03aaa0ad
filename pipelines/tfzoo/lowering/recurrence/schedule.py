"""Reads from a loop's body which frames it goes over, and which of them a sample skips."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from tfzoo.graph import Graph, Node, Tensor, op_kinds
from tfzoo.graph.interpreter import Interpreter, equals, evaluate
from tfzoo.graph.match import Op, match, skip
from tfzoo.graph.shapes import Shape, infer_shapes
from tfzoo.lowering.recurrence.body import Body, Variable
from tfzoo.lowering.recurrence.record import Unliftable

# For each comparison: the counter's place, and the result while the counter is below the limit.
_COMPARISONS = {
    "Less": (0, True),
    "Greater": (1, True),
    "GreaterEqual": (0, False),
    "LessEqual": (1, False),
}
_KEEP_A_FILL = op_kinds.IDENTITIES | op_kinds.RESHAPES | op_kinds.named("Tile BroadcastTo")


class Mask(NamedTuple):
    """A tensor of the outer graph that says which frames each sample takes."""

    tensor: Tensor
    is_lengths: bool  # or else it has a boolean for each frame and sample


class Schedule:
    """The iterations count up from 0, while they are below all of `limits`."""

    def __init__(self, outer: Graph, body: Body) -> None:
        self._body = body
        self._shapes: Callable[[], dict[str, Shape]] = cache(lambda: infer_shapes(outer))
        self.counters = [variable for variable in body.variables if _counts_up(variable)]
        self.limits = self._limits(body.condition)  # constants, or keys of `body.fixed`
        self.mask: Mask | None = None
        self._sides: dict[Node, tuple[Tensor, ...]] = {}  # for a real frame, and a skipped one
        for node in body.graph.of_op(op_kinds.SELECTS):
            mask, if_real = self._mask_of(node)
            if self.mask not in (None, mask):
                raise Unliftable("it has more than one mask")
            self.mask, self._sides[node] = mask, node.inputs[1:][:: 1 if if_real else -1]

    def is_counter(self, tensor: Tensor) -> bool:
        return any(skip(tensor) == counter.current for counter in self.counters)

    def sequence_of(self, tensor: Tensor) -> Tensor | None:
        """Returns the outer tensor of which this one is each iteration's frame."""
        if tensor.op != "GatherV2" or tensor.node.attr("batch_dims"):
            return None
        rows, index, axis = tensor.inputs
        return self._body.fixed.get(rows) if self.is_counter(index) and equals(axis, 0) else None

    def origin(self, tensor: Tensor, *, skipped: bool = False) -> Tensor:
        """Returns what the tensor passes on, for a real frame or else for a skipped one."""
        while (tensor := skip(tensor)).node in self._sides:
            tensor = self._sides[tensor.node][skipped]
        return tensor

    def fill_of(self, tensor: Tensor) -> float | None:
        """Returns the one number that a tensor, of the body or not, holds throughout."""
        tensor = skip(tensor, _KEEP_A_FILL)
        if tensor in self._body.fixed:
            return self.fill_of(self._body.fixed[tensor])
        if tensor.op in ("ZerosLike", "OnesLike"):
            return float(tensor.op == "OnesLike")
        return Interpreter().scalar(tensor.inputs[1] if tensor.op == "Fill" else tensor)

    def _limits(self, condition: Tensor) -> list[Tensor]:
        condition = skip(condition)
        if condition.op == "LogicalAnd":
            return [limit for side in condition.inputs for limit in self._limits(side)]
        limit, if_below = self._compared(condition)
        if not if_below or (limit not in self._body.fixed and evaluate(limit) is None):
            raise Unliftable("it does not count up to a limit")
        return [limit]

    def _compared(self, tensor: Tensor) -> tuple[Tensor, bool]:
        """Returns what the counter is compared with, and the result while it is below that."""
        place, if_below = _COMPARISONS.get(tensor.op, (None, False))
        if place is None or not self.is_counter(tensor.inputs[place]):
            raise Unliftable(f"{tensor.node} is no test of its counter")
        return skip(tensor.inputs[1 - place]), if_below

    def _mask_of(self, select: Node) -> tuple[Mask, bool]:
        """Returns the mask, and the value of the Select's condition for a real frame."""
        condition, by_rows = _as_column(skip(select.inputs[0], op_kinds.IDENTITIES | {"Tile"}))
        by_rows |= select.op == "Select"  # it takes a vector as a column, and SelectV2 as a row
        if sequence := self.sequence_of(condition):
            mask, if_real = Mask(skip(sequence), is_lengths=False), True
        else:
            lengths, if_real = self._compared(condition)
            lengths, is_column = _as_column(lengths)
            if lengths not in self._body.fixed and evaluate(lengths) is None:
                raise Unliftable("its lengths change as it runs")
            mask = Mask(skip(self._body.outside(lengths)), is_lengths=True)
            if by_rows or is_column:
                return mask, if_real
        shape = self._shapes().get(str(mask.tensor))
        sizes = shape if shape is None or mask.is_lengths else shape[1:]
        if sizes is None or not (sizes[1:] == [1] or (len(sizes) == 1 and by_rows)):
            raise Unliftable(f"{select} does not choose by sample")
        return mask, if_real


def _as_column(tensor: Tensor) -> tuple[Tensor, bool]:
    """Returns the vector of which the tensor is a column and True, or the tensor and False."""
    if tensor.op == "ExpandDims" and evaluate(tensor.inputs[1]) in (1, -1):
        return skip(tensor.inputs[0]), True
    return tensor, False


def _counts_up(variable: Variable) -> bool:
    found = match(variable.following, Op(op_kinds.ADDS, Op("Placeholder", name="old"), "step"))
    if not found or found["old"] != variable.current or "int" not in variable.current.dtype:
        return False
    return equals(variable.initial, 0) and equals(found["step"], 1)
