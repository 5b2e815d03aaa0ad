"""Solves for open sizes that depend on each other, or on a layer's weights.

It runs the graph up to the op that fails, and sees which two sizes disagree there. One of them
grows with some of the inputs' sizes, so bisection finds those at which they meet.
"""

import math
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property

import numpy as np

from tfzoo.data.dataset import Sample
from tfzoo.data.synthetic.sizes import Shapes
from tfzoo.graph import Graph, Node, op_kinds
from tfzoo.passes.frozen import FrozenModel
from tfzoo.tf import NeverEnds, Session
from tfzoo_runtime.errors import TensorFlowError, TfzooError

_MOST_RUNS = 150
_MOST_TIMEOUTS = 3
_LEAST_SECONDS = 10.0
_LARGEST_SIZE = 2**16
_MOST_VALUES = 2**22  # in one input
_ALL_AXES_ALIKE = op_kinds.MATRIX_PRODUCTS | {"Reshape"}  # they see only a product of sizes
Unknowns = list[tuple[str, int]]  # each is an input's tensor and one of its axes


class Trials:
    """Runs a model's reference on samples, in one session."""

    def __init__(self, frozen: FrozenModel) -> None:
        self.frozen, self._timeouts = frozen, 0

    @cached_property
    def session(self) -> Session:
        return Session(self.frozen.reference)

    def failure(self, feeds: Sample) -> TfzooError | None:
        try:
            self.session.run(self.frozen.output_names, feeds, time_limit(self.frozen))
        except TensorFlowError as error:
            self._timeouts += isinstance(error, NeverEnds)
            return error
        return None

    @property
    def has_timed_out_often(self) -> bool:
        return self._timeouts >= _MOST_TIMEOUTS


def time_limit(frozen: FrozenModel) -> float | None:
    """Returns the seconds after which a run counts as endless; None for a graph without a loop."""
    graph = frozen.reference
    if not graph.functions and not graph.of_op("LoopCond"):
        return None
    return _LEAST_SECONDS + len(graph) / 100 + frozen.parameters / 100_000


def failing_node(graph: Graph, error: TfzooError) -> Node | None:
    return graph.nodes.get(error.node) if isinstance(error, TensorFlowError) else None


class Solver:
    """`partial` has a -1 for each size to solve for, and `make` gives a sample of some shapes."""

    def __init__(self, trials: Trials, partial: Shapes, make: Callable[[Shapes], Sample]) -> None:
        self._trials, self._partial, self._make = trials, partial, make
        self._graph = trials.frozen.reference
        self._runs_left = _MOST_RUNS

    def solve(self, start: Shapes) -> Shapes | None:
        """Returns shapes on which the model runs, or None if it finds none."""
        shapes: Shapes | None = start
        while shapes is not None and (error := self._trials.failure(self._make(shapes))):
            node = failing_node(self._graph, error)
            shapes = self._mended(node, shapes) if node else None
        return shapes

    def _mended(self, node: Node, shapes: Shapes) -> Shapes | None:
        """Returns shapes at which the node's first two unequal sizes are equal."""
        pairs = self._pairs(node, shapes) or []
        place = next((i for i, (a, b) in enumerate(pairs) if _conflict(node, a, b)), None)
        if place is None:
            return None

        def gap(trial: Shapes) -> int | None:
            found = self._pairs(node, trial)
            return found[place][0] - found[place][1] if found else None

        first_gap = pairs[place][0] - pairs[place][1]
        for unknowns in self._unknowns(node):
            if found := _root(gap, first_gap, shapes, unknowns):
                return found
        return None

    def _unknowns(self, node: Node) -> Iterator[Unknowns]:
        """Yields the sets of sizes to move together: first those of one operand's own inputs."""
        fed = {self._graph[port.placeholder]: port.tensor for port in self._trials.frozen.inputs}
        behind = [
            {fed[each] for each in self._graph.ancestors([operand]) if each in fed}
            for operand in node.inputs
        ]
        behind = [names for names in behind if names]
        shared = set.intersection(*behind) if behind else set()
        for names in [*(each - shared for each in behind), shared]:
            every = [
                (name, axis)
                for name in sorted(names & self._partial.keys())
                for axis, size in enumerate(self._partial[name])
                if size == -1
            ]
            axes = sorted({axis for _, axis in every})
            apart = [[each for each in every if each[1] == axis] for axis in axes]
            if len(axes) > 1 and node.op in _ALL_AXES_ALIKE:
                yield every
            yield from apart

    def _pairs(self, node: Node, shapes: Shapes) -> list[tuple[int, int]] | None:
        """Returns the sizes that the node needs to agree, or None if its operands do not run."""
        self._runs_left -= 1
        if self._runs_left < 0 or max(map(math.prod, shapes.values())) > _MOST_VALUES:
            return None
        names = [str(operand) for operand in node.inputs]
        try:
            operands = self._trials.session.run(names, self._make(shapes))
        except TensorFlowError:
            return None
        return _sizes_that_meet(node, [operands[name] for name in names])


def _sizes_that_meet(node: Node, operands: list[np.ndarray]) -> list[tuple[int, int]]:
    if len(operands) < 2:
        return []
    first, second = operands[:2]
    if node.op == "Reshape":
        return [(first.size, abs(int(second.prod())))]
    if node.op in op_kinds.MATRIX_PRODUCTS:
        inner = first.shape[-2 if node.attr("transpose_a") or node.attr("adj_x") else -1]
        return [(inner, second.shape[-1 if node.attr("transpose_b") or node.attr("adj_y") else -2])]
    if node.op in ("Conv2D", "Conv3D", "DepthwiseConv2dNative"):
        return [(first.shape[-1], second.shape[-2])]
    if node.op == "Slice":
        return list(zip(first.shape, operands[2].tolist(), strict=True))
    if node.op == "ConcatV2":
        *parts, axis = operands
        others = [each for each in range(first.ndim) if each != axis % first.ndim]
        return [(first.shape[each], part.shape[each]) for part in parts[1:] for each in others]
    return [
        pair
        for other in operands[1:]
        for pair in zip(first.shape[::-1], other.shape[::-1], strict=False)
    ]


def _conflict(node: Node, a: int, b: int) -> bool:
    if node.op == "Slice":  # a crop needs at least its own size
        return a < b
    broadcasts = node.op not in _ALL_AXES_ALIKE | op_kinds.CONVOLUTIONS | {"ConcatV2", "Pack"}
    return a != b and not (broadcasts and 1 in (a, b))


def _root(
    gap: Callable[[Shapes], int | None], first_gap: int, shapes: Shapes, unknowns: Unknowns
) -> Shapes | None:
    """Returns the shapes with the unknowns shifted so that the gap is 0, if there are such."""
    smallest = min(shapes[name][axis] for name, axis in unknowns)

    def signed_gap(shift: int) -> int | None:
        found = gap(_shifted(shapes, unknowns, shift))
        return None if found is None else found * (1 if first_gap > 0 else -1)

    doubled = signed_gap(smallest)
    if doubled is None or doubled == abs(first_gap):
        return None
    # `near` has the first gap's sign. `far` has not, or does not run.
    near, far, at_far = 0, -smallest, None
    if doubled < abs(first_gap):
        far, at_far = smallest, doubled
        while at_far is not None and at_far > 0 and far < _LARGEST_SIZE:
            near, far = far, 2 * far + smallest
            at_far = signed_gap(far)
    if at_far == 0:
        return _shifted(shapes, unknowns, far)
    while abs(far - near) > 1:
        middle = (near + far) // 2
        found = signed_gap(middle)
        if found == 0:
            return _shifted(shapes, unknowns, middle)
        near, far = (middle, far) if found is not None and found > 0 else (near, middle)
    return None


def _shifted(shapes: Mapping[str, list[int]], unknowns: Unknowns, shift: int) -> Shapes:
    return {
        name: [size + shift * ((name, axis) in unknowns) for axis, size in enumerate(shape)]
        for name, shape in shapes.items()
    }
