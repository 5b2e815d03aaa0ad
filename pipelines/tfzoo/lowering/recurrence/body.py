"""Copies a loop's body into a plain graph, with no branches and no arrays."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tfzoo.graph import Graph, Node, Tensor, op_kinds
from tfzoo.graph.builder import Builder
from tfzoo.graph.contexts import is_loop_merge
from tfzoo.graph.interpreter import evaluate
from tfzoo.graph.match import skip
from tfzoo.graph.tensor_arrays import INDEXED_READS, is_array_op, role
from tfzoo.lowering.recurrence import arrays
from tfzoo.lowering.recurrence.frame import LoopFrame, following, initial
from tfzoo.lowering.recurrence.record import Unliftable
from tfzoo.lowering.recurrence.statics import Shapes, settle

_PASSES_ON = op_kinds.IDENTITIES | op_kinds.SWITCHES


@dataclass
class Variable:
    initial: Tensor  # of the outer graph
    current: Tensor  # a placeholder of the body
    following: Tensor
    exit: Node | None  # where the outer graph reads its last value


@dataclass
class Write:
    array: arrays.Written
    index: Tensor
    row: Tensor


class Body:
    """One iteration. Both arms of a conditional are computed, and a Select takes one."""

    def __init__(self, outer: Graph, frame: LoopFrame) -> None:
        if frame.is_nested:
            raise Unliftable("it holds another loop, or lies in a loop or a conditional")
        self.graph = Graph()
        self.fixed: dict[Tensor, Tensor] = {}  # the outer tensor behind each such placeholder
        self._outer, self._frame = outer, frame
        self._copies: dict[Tensor, Tensor] = {}
        self._imports: dict[Tensor, Tensor] = {}
        self._merges: list[Node] = []

        written = [arrays.written_by(outer, frame, merge) for merge in frame.variables]
        self.writes = [Write(a, self._end(a.index), self._end(a.row)) for a in written if a]
        self.condition = self._end(frame.condition)
        for merge, array in zip(frame.variables, written, strict=True):
            if array is None and merge in frame.exits:
                self._variable(merge)
        self.variables = [
            Variable(initial(m), self._copies[m.out()], self._end(following(m)), frame.exits.get(m))
            for m in self._merges  # grows as more variables are found
        ]

    @property
    def ends(self) -> list[Tensor]:
        written = [tensor for write in self.writes for tensor in (write.index, write.row)]
        return [self.condition, *written, *(each.following for each in self.variables)]

    def outside(self, tensor: Tensor) -> Tensor:
        """Returns the outer graph's tensor for a constant, or for a key of `fixed`."""
        return self.fixed.get(tensor) or self._outer.constant(tensor.node.name, evaluate(tensor))

    def _end(self, tensor: Tensor) -> Tensor:
        """Returns the copy behind an Identity, which stays whatever later becomes of its input."""
        pending = [tensor]
        while pending:
            if missing := [each for each in self._needs(pending[-1]) if each not in self._copies]:
                pending += missing
            elif (last := pending.pop()) not in self._copies:
                self._copies[last] = self._copy(last)
        copy = self._copies[tensor]
        return self.graph.add("Identity", f"{self._frame.name}/end", [copy])

    def _needs(self, tensor: Tensor) -> list[Tensor]:
        node = tensor.node
        if tensor in self._copies or node.op in op_kinds.ENTERS or is_loop_merge(node):
            return []
        if node.op in op_kinds.MERGES:
            return [*node.inputs, self._arms(node)[0]]
        if is_array_op(node):
            return list(node.inputs[1:2]) if role(node) in INDEXED_READS else []
        if tensor.port and node.op not in _PASSES_ON:
            return [node.out()]
        return list(node.inputs[:1] if node.op in _PASSES_ON else node.inputs)

    def _copy(self, tensor: Tensor) -> Tensor:
        node, add = tensor.node, Builder(self.graph, tensor.node.name)
        if node.op in _PASSES_ON:
            return self._copies[node.inputs[0]]
        if source := self._frame.outside(tensor):
            return self._imported(source)
        if is_loop_merge(node):
            return self._variable(node)
        if node.op in op_kinds.MERGES:
            return add("SelectV2", *(self._copies[t] for t in self._arms(node)))
        if role(node) in INDEXED_READS:
            rows = self._imported(arrays.picked_from(self._frame, node))
            return add.gather(rows, self._index(add, rows, node))
        if is_array_op(node) or node.op in op_kinds.RANDOM or node.attr("f"):
            raise Unliftable(f"it holds {node}")
        if tensor.port:
            return self._copies[node.out()].node.out(tensor.port)
        return copy_node(self.graph, node, [self._copies[each] for each in node.inputs])

    def _index(self, add: Builder, rows: Tensor, read: Node) -> Tensor:
        return self._copies[read.inputs[1]]

    def _arms(self, merge: Node) -> list[Tensor]:
        """Returns a conditional's predicate, its value if that holds, and its value otherwise."""
        switches = [self._frame.contexts.of(tensor)[-1] for tensor in merge.inputs]
        predicates = {switch.inputs[1] for switch in switches if switch.op in op_kinds.SWITCHES}
        if len(predicates) != 1 or sorted(switch.port for switch in switches) != [0, 1]:
            raise Unliftable(f"{merge} joins more than the two arms of a conditional")
        return [*predicates, *(merge.inputs if switches[0].port else merge.inputs[::-1])]

    def _variable(self, merge: Node) -> Tensor:
        if merge not in self._merges:
            self._merges.append(merge)
            self._copies[merge.out()] = self._placeholder(merge.name, initial(merge))
        return self._copies[merge.out()]

    def _imported(self, source: Tensor) -> Tensor:
        if source not in self._imports:
            if (value := evaluate(source)) is not None:
                self._imports[source] = self.graph.constant(source.node.name, value)
            else:
                self._imports[source] = self._placeholder(source.node.name, source)
                self.fixed[self._imports[source]] = source
        return self._imports[source]

    def _placeholder(self, name: str, like: Tensor) -> Tensor:
        return self.graph.placeholder(name, like.dtype, None)


class StaticBody(Body):
    """One iteration of a loop in which all shapes are static."""

    def __init__(self, outer: Graph, frame: LoopFrame, outer_shapes: Shapes) -> None:
        self._outer_shapes = outer_shapes
        super().__init__(outer, frame)
        self.shapes: Shapes = {}
        self.settle()

    def settle(self) -> None:
        self.shapes = settle(self.graph, [*self.ends, *(each.current for each in self.variables)])
        for each in self.variables:
            if self.shapes.get(each.following) != self.shapes[each.current]:
                raise Unliftable(f"the shape of {each.current.node.name} is not static")
        if any(write.row not in self.shapes for write in self.writes):
            raise Unliftable("the shape of its output is not static")

    def _index(self, add: Builder, rows: Tensor, read: Node) -> Tensor:
        """A read in a branch is made even where the index is past the end."""
        last = add("Sub", add.gather(add("Shape", rows), 0), 1)
        return add("Minimum", super()._index(add, rows, read), last)

    def _placeholder(self, name: str, like: Tensor) -> Tensor:
        if like not in self._outer_shapes or not (like.dtype.is_float or _is_countable(like)):
            raise Unliftable(f"the shape of {like} is not static")
        return self.graph.placeholder(name, like.dtype, self._outer_shapes[like])


def _is_countable(tensor: Tensor) -> bool:
    return tensor.dtype in ("int32", "int64", "bool")


def columns_joined(matrix: Tensor, origin: Callable[[Tensor], Tensor] = skip) -> list[Tensor]:
    """Returns the matrices that stand side by side in this one."""
    joined = origin(matrix)
    if joined.op == "ConcatV2":
        *pieces, axis = joined.inputs
    elif joined.op == "Concat":
        axis, *pieces = joined.inputs
    else:
        return [joined]
    if evaluate(axis) not in (1, -1):
        return [joined]
    return [part for piece in pieces for part in columns_joined(piece, origin)]


def copy_node(graph: Graph, node: Node, inputs: list[Tensor], name: str | None = None) -> Tensor:
    """Adds a node like this one, which may be of another graph, and returns its first output."""
    if node.op == "Const":
        return graph.constant(name or node.name, np.asarray(node.value))
    attrs = {key: value for key, value in node.attrs.items() if not key.startswith("_")}
    return graph.add(node.op, name or node.name, inputs, **attrs)


def copy_subgraph(
    source: Graph, ends: list[Tensor], into: Graph, given: dict[Tensor, Tensor], suffix: str = ""
) -> list[Tensor]:
    """Copies what computes `ends` from the `given` placeholders, and returns the ends' copies.

    The constants' copies are added to `given`, so that a further call shares them.
    """
    copies: dict[Node, Node] = {}

    def copy_of(tensor: Tensor) -> Tensor:
        return given.get(tensor) or copies[tensor.node].out(tensor.port)

    for node in source.ancestors(ends):
        if node.out() not in given:
            name = node.name if node.op == "Const" else node.name + suffix
            copies[node] = copy_node(into, node, list(map(copy_of, node.inputs)), name).node
            if node.op == "Const":
                given[node.out()] = copies[node].out()
    return list(map(copy_of, ends))
