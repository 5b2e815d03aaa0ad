"""Replaces each loop that holds layers by a `Recurrence`, where its shapes are static."""

from dataclasses import dataclass, field

import numpy as np

from tfzoo.graph import Graph, Node, Tensor, op_kinds
from tfzoo.graph.builder import Builder
from tfzoo.graph.interpreter import evaluate
from tfzoo.graph.shapes import set_input_shape
from tfzoo.lowering.recurrence.assembly import Assembly
from tfzoo.lowering.recurrence.body import StaticBody
from tfzoo.lowering.recurrence.counting import count
from tfzoo.lowering.recurrence.frame import LoopFrame, loops_with_layers
from tfzoo.lowering.recurrence.hoisting import split_products
from tfzoo.lowering.recurrence.record import Recurrence, Unliftable
from tfzoo.lowering.recurrence.statics import Shapes, settle
from tfzoo.passes.batch import static_branches
from tfzoo.passes.reading import dead_branches
from tfzoo_runtime.ports import Input

_AFTER_THE_ROWS = op_kinds.IDENTITIES | op_kinds.named("Transpose Mul")


@dataclass(frozen=True)
class Padding:
    """A sequence of `frames`, and the input `count` that says how many of them are real."""

    frames: int
    count: Input


@dataclass
class Lifted:
    graph: Graph  # it has placeholders for what the recurrences give
    branches: list[Node]  # the conditionals that the inputs' shapes decided
    recurrences: list[Recurrence] = field(default_factory=list)
    declined: dict[str, str] = field(default_factory=dict)  # the reason, by the loop's name
    skips_padding: list[str] = field(default_factory=list)  # the backward loops that now do so


def lift_loops(
    source: Graph, inputs: list[Input], outputs: list[str], padding: Padding | None = None
) -> Lifted:
    """Works on a copy, with the shapes of `inputs`. With `padding`, a backward loop starts at the
    last real frame, and the graph gets the padding's input."""
    ends = [*outputs, *(port.placeholder for port in inputs)]
    graph = source.copy(map(source.tensor, ends))
    if padding:
        graph.add("Placeholder", padding.count.placeholder, dtype=np.int32)
        inputs, ends = [*inputs, padding.count], [*ends, padding.count.placeholder]
    for port in inputs:
        set_input_shape(graph[port.placeholder], port.shape)
    lifted = Lifted(graph, branches=static_branches.fold(graph, list(map(graph.tensor, ends))))
    while True:
        roots = list(map(graph.tensor, ends))
        roots += [t for r in lifted.recurrences for t in (*r.outer_inputs, *r.outer_outputs)]
        shapes = settle(graph, roots)
        if dead_branches.fold(graph, roots, lambda _: None):
            continue
        frames = loops_with_layers(graph, roots)
        frame = next((each for each in frames if each.name not in lifted.declined), None)
        if frame is None:
            _gather_for_reverse(graph, shapes)
            return lifted
        try:
            lifted.recurrences.append(_lift(lifted, frame, shapes, padding))
        except Unliftable as reason:
            lifted.declined[frame.name] = str(reason)


def _lift(lifted: Lifted, frame: LoopFrame, shapes: Shapes, padding: Padding | None) -> Recurrence:
    graph = lifted.graph
    body = StaticBody(graph, frame, shapes)
    counted = count(body)
    if counted.iterations:
        split_products(body, counted)
    real_iterations = None
    if padding and _is_backward(graph, body):
        real_iterations = _real_iterations(Builder(graph, frame.name), padding, counted.iterations)
    recurrence = Assembly(graph, frame.name, body, counted).finish(real_iterations)
    lifted.skips_padding += [frame.name] if real_iterations else []
    return recurrence


def _real_iterations(add: Builder, padding: Padding, iterations: int | None) -> Tensor | None:
    """Returns for each iteration of a backward loop whether it reads a real frame."""
    if not iterations or padding.frames % iterations:
        return None
    first_frames = np.arange(0, padding.frames, padding.frames // iterations)[::-1]
    return add("Less", first_frames, add.graph.tensor(padding.count.placeholder))


def _is_backward(graph: Graph, body: StaticBody) -> bool:
    """Returns whether the loop's outputs are reversed as a whole, and not by their lengths."""
    readers = [node for write in body.writes for node in write.array.readers]
    after = graph.descendants(readers, through=lambda node: node.op in _AFTER_THE_ROWS)
    return any(_is_reverse(reader) for node in after for reader in graph.consumers(node))


def _is_reverse(node: Node) -> bool:
    return node.op == "ReverseV2"


def _gather_for_reverse(graph: Graph, shapes: Shapes) -> None:
    """Writes the reversals around backward loops as gathers, which a device can do."""
    for node in filter(_is_reverse, graph):
        data, axes = node.inputs[0], evaluate(node.inputs[1])
        if data in shapes and axes is not None and axes.size == 1:
            add, axis = Builder(graph, node.name), axes.item() % len(shapes[data])
            backwards = add.tensor(np.arange(shapes[data][axis])[::-1])
            graph.become(node, "GatherV2", [data, backwards, add.tensor(axis)])
