"""Removes the reshapes and transposes around layers that can work in any order of axes.

Such layers form regions between the convolutions. A region takes the layout of a neighbour where
that lessens the moves at its borders. A bias and an activation then also follow their convolution
directly, which lets the engine compute them.
"""

import math
from collections.abc import Iterator
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from tfzoo.graph.openvino import (
    CONVOLUTIONS,
    Model,
    Node,
    Value,
    constant,
    constant_input,
    consumers,
    integers,
    is_constant,
    is_float,
    kind,
    producers,
    shape,
    size,
    users,
    variable_inputs,
)
from tfzoo.graph.walk import reachable
from tfzoo.lowering.myriad import support
from tfzoo.lowering.myriad.engine.convolutions import merges_into_convolution
from tfzoo.lowering.myriad.engine.edits import Editor
from tfzoo.lowering.myriad.engine.views import MOVES, View, merged, moves_before

_ANY_LAYOUT = {
    *support.ACTIVATIONS | support.ARITHMETIC | support.UNARY,
    "Power",
}
# Rough costs, in values copied: of each value of a bias or an activation that leaves the engine,
# and of each row that the shaves start.
_OWN_STAGE_COST = 4
_ROW_COST = 250
# For each new axis, the old one that it is; or None for an added axis of length 1.
_Layout: TypeAlias = tuple[int | None, ...]


def settle(model: Model, editor: Editor) -> None:
    nodes = (node for node in model.get_ordered_ops() if _is_free(node) and editor.may_edit(node))
    position = {node: index for index, node in enumerate(nodes)}

    def neighbours(node: Node) -> Iterator[Node]:
        near = (each for each in (*producers(node), *users(node)) if each in position)
        return (each for each in near if _rank(each) == _rank(node))

    done: set[Node] = set()
    for first in (node for node in position if node not in done):
        region = _Region(sorted(reachable([first], neighbours), key=position.__getitem__))
        done.update(region.nodes)
        if layout := region.best_layout():
            region.change_to(layout, editor)


def merge_moves(model: Model, editor: Editor) -> None:
    def merge(move: Node) -> None:
        view = merged(move)
        if view and (view.cost(shape(view.source)) or _can_stand_for(view.source, move)):
            editor.replace(move, move, view.build)

    editor.visit(model, MOVES, merge)


def _can_stand_for(value: Value, move: Node) -> bool:
    """A blob's output needs a layer of its own, whose name it takes."""
    source = value.get_node()
    is_taken = kind(source) in ("Convert", "DetectionOutput", "Parameter") or _is_output(source)
    return not _is_output(move) or not (is_taken or source.get_output_size() > 1)


def _could_merge(source: Value, readers: list[Node]) -> bool:
    return kind(source.get_node()) in CONVOLUTIONS and all(map(merges_into_convolution, readers))


def _is_output(node: Node) -> bool:
    return "Result" in map(kind, users(node))


def _rank(node: Node) -> int:
    return len(shape(node.output(0)))


def _is_free(node: Node) -> bool:
    op = kind(node)
    if not all(map(is_float, node.outputs())) or not _rank(node):
        return False
    if op in support.REDUCTIONS:
        reduces = shape(node.input_value(0)) != shape(node.output(0))
        return reduces and node.get_attributes()["keep_dims"]
    if op == "StridedSlice":
        is_masked = any(map(any, node.get_attributes().values()))
        bounds = [shape(value) for value in node.input_values()[1:]]
        return not is_masked and bounds == [[_rank(node)]] * 3
    if op == "Concat":
        return node.get_input_size() > 1
    return op in _ANY_LAYOUT and (op != "PRelu" or constant_input(node, 1).size == 1)


def _operands(node: Node) -> list[Any]:
    """Returns the inputs that hold data, and not settings."""
    is_operand = kind(node) in support.ARITHMETIC or kind(node) in ("Concat", "Power", "PRelu")
    return node.inputs() if is_operand else node.inputs()[:1]


class _Region:
    def __init__(self, nodes: list[Node]) -> None:
        self.nodes, self.inside, self.rank = nodes, set(nodes), _rank(nodes[0])
        operands = (each.get_source_output() for node in nodes for each in _operands(node))
        outer = [value for value in dict.fromkeys(operands) if value.get_node() not in self.inside]
        self.entries = [value for value in outer if not is_constant(value)]
        self.exits = [n.output(0) for n in nodes if not self.inside.issuperset(users(n))]
        shapes = [self._full(shape(v)) for v in (*outer, *(node.output(0) for node in nodes))]
        self.axes = np.flatnonzero(np.max(shapes, axis=0) > 1).tolist()

    def _full(self, dimensions: list[int]) -> list[int]:
        return [1] * (self.rank - len(dimensions)) + dimensions

    def best_layout(self) -> _Layout | None:
        """Only fewer moves are a reason to change, and narrow rows may outweigh it."""
        present = tuple(range(self.rank))
        if not (others := dict.fromkeys(filter(None, self._neighbouring_layouts()))):
            return None
        moves = {layout: self._cost_of_moves(layout) for layout in (present, *others)}
        fewer = (layout for layout in others if moves[layout] < moves[present])
        best = min([present, *fewer], key=lambda each: moves[each] + self._cost_of_rows(each))
        return None if best == present else best

    def _neighbouring_layouts(self) -> Iterator[_Layout | None]:
        for value in self.entries:
            yield self._layout_of(value, moves_before(value), forwards=False)
        for value in self.exits:
            for moves in self._moves_after(value):
                yield self._layout_of(value, moves, forwards=True)

    def _layout_of(self, value: Value, moves: list[Node], forwards: bool) -> _Layout | None:
        """Returns the layout at the moves' far end, if they only reorder and add or drop axes."""
        lengths = self._full(shape(value))
        layout: list[int | None] = [axis if n > 1 else None for axis, n in enumerate(lengths)]
        if [axis for axis in layout if axis is not None] != self.axes:
            return None
        layout = layout[self.rank - len(shape(value)) :]
        for move in moves:
            if kind(move) == "Transpose":
                order = constant_input(move, 1)
                layout = [layout[axis] for axis in (order if forwards else np.argsort(order))]
                continue
            kept = [axis for axis in layout if axis is not None]
            far = shape(move.output(0) if forwards else move.input_value(0))
            if [lengths[axis] for axis in kept] != [n for n in far if n > 1]:
                break
            layout = [kept.pop(0) if n > 1 else None for n in far]
        is_present = [axis if axis in self.axes else None for axis in range(self.rank)] == layout
        return None if is_present else tuple(layout)

    def _moves_after(self, value: Value) -> Iterator[list[Node]]:
        """Yields the chain of moves to each reader outside."""
        for user in consumers(value):
            if kind(user) in MOVES:
                yield from ([user, *rest] for rest in self._moves_after(user.output(0)))
            elif user not in self.inside or value.get_node() not in self.inside:
                yield []

    def _cost_of_moves(self, layout: _Layout) -> int:
        """They are those at the borders. One that other layers need too is free."""
        costs = {}
        for value in self.entries:
            before = View.behind(value)
            view = self._entering(before, layout) or self._entering(View.of(value), layout)
            assert view
            is_there = view == before and not self.inside.issuperset(consumers(value))
            cost = view.cost(shape(view.source))
            if cost and _could_merge(view.source, consumers(value)):
                cost += _OWN_STAGE_COST * size(value)
            costs[view.source, str(view)] = 0 if is_there else cost
        for value in self.exits:
            for moves in self._moves_after(value):
                view = self._leaving(value, shape(value), layout)
                for move in moves:
                    view = view.through(move) or view
                costs[value, str(view)] = view.cost(self._shape_in(layout, shape(value)))
        return sum(costs.values())

    def _cost_of_rows(self, layout: _Layout) -> int:
        """The shaves take a reduction or a broadcast one row at a time."""
        rows = 0
        for node in self.nodes:
            shapes = [shape(value) for value in (*variable_inputs(node), node.output(0))]
            largest = max(shapes, key=math.prod)
            is_uneven = any(math.prod(each) < math.prod(largest) for each in shapes)
            if is_uneven and kind(node) in support.REDUCTIONS | support.ARITHMETIC:
                rows += math.prod(self._shape_in(layout, largest)[:-1])
        return rows * _ROW_COST

    def _shape_in(self, layout: _Layout, dimensions: list[int]) -> list[int]:
        return [1 if axis is None else self._full(dimensions)[axis] for axis in layout]

    def _order(self, layout: _Layout) -> list[int]:
        """Returns the transpose to the layout, with the axes that it drops in front."""
        kept = [axis for axis in layout if axis is not None]
        return [axis for axis in range(self.rank) if axis not in kept] + kept

    def _entering(self, view: View, layout: _Layout) -> View | None:
        moved = view.reshaped(self._full(view.shape)).transposed(self._order(layout))
        return moved and moved.reshaped(self._shape_in(layout, view.shape))

    def _leaving(self, value: Value, old_shape: list[int], layout: _Layout) -> View:
        """The value is taken to be in the new layout."""
        order = self._order(layout)
        stored = View.of(value).reshaped([old_shape[axis] for axis in order])
        back = stored.transposed(np.argsort(order).tolist())
        assert back
        return back

    def change_to(self, layout: _Layout, editor: Editor) -> None:
        """Puts moves around the region, which then merge with those that are there."""
        readers = {
            value: [t for t in value.get_target_inputs() if t.get_node() not in self.inside]
            for value in self.exits
        }
        old_shapes = {value: shape(value) for value in self.exits}
        brought: dict[Value, Value] = {}
        for node in self.nodes:
            for target in _operands(node):
                if (value := target.get_source_output()).get_node() not in self.inside:
                    if value not in brought:
                        brought[value] = editor.make(node, partial(self._brought, value, layout))
                    target.replace_source_output(brought[value])
            self._reorder_settings(node, layout)
            node.validate_and_infer_types()
            editor.record(node)
        for value, targets in readers.items():
            view = self._leaving(value, old_shapes[value], layout)
            back = editor.make(value.get_node(), view.build)
            for target in targets:
                target.replace_source_output(back)

    def _brought(self, value: Value, layout: _Layout) -> Value:
        if is_constant(value):
            array = value.get_node().data.reshape(self._full(shape(value)))
            moved = array.transpose(self._order(layout))
            return constant(moved.reshape(self._shape_in(layout, shape(value)))).output(0)
        view = self._entering(View.of(value), layout)
        assert view
        return view.build()

    def _reorder_settings(self, node: Node, layout: _Layout) -> None:
        settings = {}
        if kind(node) == "Concat":
            node.set_attribute("axis", layout.index(node.get_attributes()["axis"] % self.rank))
        elif kind(node) in support.REDUCTIONS:
            reduced = constant_input(node, 1).ravel() % self.rank
            settings[1] = [new for new, old in enumerate(layout) if old in reduced]
        elif kind(node) == "StridedSlice":
            for index, whole in ((1, 0), (2, 1), (3, 1)):
                bounds = constant_input(node, index)
                settings[index] = [whole if old is None else bounds[old] for old in layout]
            for mask in node.get_attributes():
                node.set_attribute(mask, [0] * len(layout))
        for index, values in settings.items():
            node.input(index).replace_source_output(integers(values).output(0))
