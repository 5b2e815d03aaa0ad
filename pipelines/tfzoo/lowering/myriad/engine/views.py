"""Any chain of reshapes and transposes, as one view of its source that takes one transpose."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import NamedTuple

from tfzoo.graph.openvino import Node, Value, constant_input, integers, kind, reshaped, shape
from tfzoo_runtime.ov import ops

MOVES = ("Reshape", "Transpose")
_MOST_AXES = 5
# A reshape may cost a copy, which aligns the rows for the engine, or keep an activation from
# merging into a convolution. A transpose always runs on the shaves.
TRANSPOSE_COST = 4


class _Run(NamedTuple):
    """Positions that lie evenly spaced in the source."""

    length: int
    stride: int


@dataclass(frozen=True)
class View:
    source: Value
    shape: list[int]
    runs: list[_Run]  # outermost first; their lengths multiply to the shape's size

    @classmethod
    def of(cls, source: Value) -> "View":
        dimensions = shape(source)
        return cls(source, dimensions, _joined([_Run(math.prod(dimensions), 1)]))

    @classmethod
    def behind(cls, value: Value) -> "View":
        """Returns the value as a view of the earliest tensor that it is one of."""
        node = value.get_node()
        earlier = cls.behind(node.input_value(0)).through(node) if kind(node) in MOVES else None
        return earlier or cls.of(value)

    def through(self, move: Node) -> "View | None":
        if kind(move) == "Reshape":
            return self.reshaped(shape(move.output(0)))
        return self.transposed(constant_input(move, 1).tolist())

    def reshaped(self, dimensions: Sequence[int]) -> "View":
        return replace(self, shape=list(dimensions))

    def transposed(self, order: Sequence[int]) -> "View | None":
        """Returns None where no single transpose of the source does it."""
        if (by_axis := _split(self.runs, self.shape)) is None or len(order) != len(by_axis):
            return None
        runs = _joined([run for axis in order for run in by_axis[axis]])
        moved = View(self.source, [self.shape[axis] for axis in order], runs)
        return moved if len(runs) <= _MOST_AXES else None

    def cost(self, source_shape: list[int]) -> int:
        each = TRANSPOSE_COST if len(self.runs) > 1 else self.shape != source_shape
        return each * math.prod(self.shape)

    def build(self) -> Value:
        if len(self.runs) <= 1:
            return reshaped(self.source, self.shape)
        if order := self._order_of_whole_axes():
            return ops.transpose(self.source, integers(order)).output(0)
        stored = sorted(self.runs, key=lambda run: -run.stride)
        split = reshaped(self.source, [run.length for run in stored])
        order = [stored.index(run) for run in self.runs]
        return reshaped(ops.transpose(split, integers(order)), self.shape)

    def _order_of_whole_axes(self) -> list[int] | None:
        """Returns the order of the transpose that is this view with no reshape, if there is one."""
        dimensions = shape(self.source)
        unused = {
            axis: [_Run(count, math.prod(dimensions[axis + 1 :]))] if count > 1 else []
            for axis, count in enumerate(dimensions)
        }
        order = []
        for runs in _split(self.runs, self.shape) or ():
            if (axis := next((axis for axis in unused if unused[axis] == runs), None)) is None:
                return None
            order.append(axis)
            del unused[axis]
        return None if unused else order


def _joined(runs: list[_Run]) -> list[_Run]:
    joined: list[_Run] = []
    for run in runs:
        if joined and joined[-1].stride == run.length * run.stride:
            joined[-1] = _Run(joined[-1].length * run.length, run.stride)
        elif run.length > 1:
            joined.append(run)
    return joined


def _split(runs: list[_Run], dimensions: list[int]) -> list[list[_Run]] | None:
    """Returns each axis's runs, or None where an axis ends unevenly inside a run."""
    pending, by_axis = runs[::-1], []
    for remaining in dimensions:
        own = []
        while remaining > 1:
            count, stride = pending.pop()
            taken = min(count, remaining)
            if count % taken or remaining % taken:
                return None
            own.append(_Run(taken, stride * (count // taken)))
            pending += [_Run(count // taken, stride)] * (count > taken)
            remaining //= taken
        by_axis.append(own)
    return by_axis


def rearranged(
    value: Value, split: Sequence[int], order: Sequence[int], dimensions: Sequence[int]
) -> Value:
    """Returns the value reshaped to `split`, transposed, and reshaped to `dimensions`."""
    view = View.of(value).reshaped(split).transposed(order)
    assert view
    return view.reshaped(dimensions).build()


def moves_before(value: Value) -> list[Node]:
    """Returns the chain of moves that makes the value, the last one first."""
    node = value.get_node()
    return [node, *moves_before(node.input_value(0))] if kind(node) in MOVES else []


def merged(move: Node) -> View | None:
    """Returns one view for the chain that ends here, where that saves a reshape or a transpose."""
    view = View.behind(move.output(0))
    chain = takewhile(lambda each: each.output(0) != view.source, moves_before(move.output(0)))
    kinds = list(map(kind, chain))
    if len(view.runs) <= 1:
        saves = kinds not in ([], ["Reshape"])
    else:
        saves = kinds.count("Transpose") > 1 or kinds[:2] == ["Reshape", "Reshape"]
    return view if saves else None
