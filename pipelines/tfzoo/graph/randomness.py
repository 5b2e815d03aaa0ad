"""Random tensors, such as masks and noise, and how likely each of their values is.

Nothing here knows how a library builds a mask. A tensor is *drawn* if elementwise ops make it of
random ops and numbers alone, and running those ops over the whole range of the draws shows its
distribution.
"""

from collections.abc import Iterable, Iterator
from functools import reduce
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from tfzoo.graph import op_kinds
from tfzoo.graph.interpreter import Interpreter
from tfzoo.graph.node import Node, Tensor
from tfzoo.graph.shapes import recorded_shape
from tfzoo.graph.signal import reached_by_value, value_operands
from tfzoo.graph.trial import ELEMENTWISE, LINEAR, MOVES, Numbers, Trial, moved_operand

_GRID = 64  # quantiles that stand for a draw
_MARGIN = 1e-7  # no draw is exactly at an end of its range
_REFINEMENTS = 4  # each narrows a step's place to one cell of the grid
_MOST_STEPS = 4
_MOST_SOURCES = 2
_LONGEST_CHAIN = 40
_TRUNCATED_SHARE = 0.9545  # of a normal law, within two standard deviations
_normal_quantile = np.vectorize(NormalDist().inv_cdf)

Sources = frozenset[Node]


class Cases(NamedTuple):
    """Draws that stand for all that some random ops can give, each with its probability."""

    draws: dict[Tensor, np.ndarray]  # a column for each random op
    chances: np.ndarray
    stepped: bool  # the cases are all the outcomes there are, as in a Bernoulli draw

    @property
    def is_sure(self) -> bool:
        return len(self.chances) == 1

    @property
    def is_bernoulli(self) -> bool:
        return len(self.chances) == 2

    def rows(self, values: np.ndarray) -> np.ndarray:
        """Returns a trial's result with one row for each case."""
        values = np.atleast_2d(values)
        return np.broadcast_to(values, (len(self.chances), values.shape[1]))

    def mean(self, values: np.ndarray) -> np.ndarray:
        with np.errstate(all="ignore"):
            return self.chances @ self.rows(values)


class Injection(NamedTuple):
    """A node at which a drawn tensor meets the model's data."""

    node: Node
    drawn: Tensor
    sources: Sources

    @property
    def others(self) -> list[Tensor]:
        return [tensor for tensor in self.node.inputs if tensor != self.drawn]


def signal_of(path: Iterable[Node], settings: Iterable[Node] = ()) -> set[Node]:
    """Returns the nodes that carry data. The `settings` are placeholders that are not data."""
    members = set(path)
    roots = {node for node in members if node.op in op_kinds.SOURCES | op_kinds.LAYERS}
    return reached_by_value(roots.difference(settings), members)


class Randomness:
    """The drawn tensors among these nodes. It remembers what it finds."""

    def __init__(self, members: set[Node], numbers: Numbers) -> None:
        self.members, self.numbers = members, numbers
        self._sources: dict[Tensor, Sources | None] = {}
        self._cases: dict[Sources, Cases] = {}

    @classmethod
    def of(cls, path: list[Node], interpreter: Interpreter) -> "Randomness":
        return cls(set(path), Numbers(interpreter, signal_of(path)))

    def sources(self, tensor: Tensor, depth: int = _LONGEST_CHAIN) -> Sources | None:
        """Returns the random ops behind a drawn tensor, and None for any other."""
        if tensor not in self._sources:
            unknown = depth == 0 or tensor.node in self.numbers.signal
            self._sources[tensor] = None if unknown else self._find_sources(tensor.node, depth)
        return self._sources[tensor]

    def injection(self, node: Node) -> Injection | None:
        if node not in self.members or node.op in op_kinds.SHAPE_READERS:
            return None
        for tensor in node.inputs:
            if (sources := self.sources(tensor)) and not self.sources(node.out()):
                return Injection(node, tensor, sources)
        return None

    def cases(self, sources: Sources) -> Cases:
        if sources not in self._cases:
            each = map(self._cases_of, sorted(sources, key=lambda node: node.name))
            self._cases[sources] = reduce(_combined, each)
        return self._cases[sources]

    def values(self, drawn: Tensor, cases: Cases) -> np.ndarray:
        """Returns a drawn tensor's value in each case."""
        return cases.rows(self.trial(cases)(drawn))[:, 0]

    def trial(
        self, cases: Cases, inside: Iterable[Node] = (), ops: frozenset[str] = LINEAR
    ) -> Trial:
        """Returns a run of all the cases, which computes drawn tensors and the nodes `inside`."""
        nodes = set(inside)
        return Trial(self.numbers, cases.draws, lambda t: t.node in nodes or self._drawn(t), ops)

    def is_idle(self, source: Node) -> bool:
        """Returns whether a random op's draws make no difference, as with a drop rate of zero."""
        sources = self.sources(source.out())
        return sources is not None and self.cases(sources).is_sure

    def read_tensors(self, node: Node) -> Iterator[tuple[Tensor, Node]]:
        """Yields each of the node's outputs with each member that reads it."""
        for reader in node.readers:
            if reader in self.members and reader.op not in op_kinds.SHAPE_READERS:
                yield from ((tensor, reader) for tensor in reader.inputs if tensor.node is node)

    def _drawn(self, tensor: Tensor) -> bool:
        return self.sources(tensor) is not None

    def _find_sources(self, node: Node, depth: int) -> Sources | None:
        if node.op in op_kinds.RANDOM:
            return None if self._draw(node, np.array([0.5])) is None else frozenset([node])
        if node.op in MOVES:
            return self.sources(moved_operand(node), depth - 1)
        if node.op not in ELEMENTWISE:
            return None
        found: set[Node] = set()
        for tensor in value_operands(node):
            if sources := self.sources(tensor, depth - 1):
                found |= sources
            elif self.numbers.operand(node, tensor) is None:
                return None
        return frozenset(found) if 0 < len(found) <= _MOST_SOURCES else None

    def _draw(self, source: Node, quantiles: np.ndarray) -> np.ndarray | None:
        """Returns the op's draws at these quantiles, as a column, if its distribution is known."""
        column = quantiles.reshape(-1, 1)
        if source.op in op_kinds.UNIFORM_RANDOM:
            return column
        if source.op in op_kinds.NORMAL_RANDOM:
            share = _TRUNCATED_SHARE if "Truncated" in source.op else 1
            return np.asarray(_normal_quantile(0.5 + (column - 0.5) * share))
        if source.op == "RandomUniformInt":
            low, high = map(self.numbers.single, source.inputs[1:])
            if low is not None and high is not None:
                return np.floor(low + column * (high - low))
        return None

    def _last_tensors(self, source: Node) -> list[Tensor]:
        """Returns the tensors that only this op makes random, where something else takes over."""
        last: dict[Tensor, None] = {}
        visited, pending = {source}, [source]
        while pending:
            for tensor, reader in self.read_tensors(pending.pop()):
                steers = reader.op in op_kinds.SWITCHES and tensor == reader.inputs[1]
                if steers or self.sources(reader.out()) != {source}:
                    last[tensor] = None
                elif reader not in visited:
                    visited.add(reader)
                    pending.append(reader)
        return list(last)

    def _cases_of(self, source: Node) -> Cases:
        last = self._last_tensors(source)

        def cases_at(quantiles: np.ndarray, chances: np.ndarray, stepped: bool) -> Cases:
            draws = self._draw(source, quantiles)
            assert draws is not None
            return Cases({source.out(): draws}, chances, stepped)

        def steps_between(low: float, high: float) -> list[tuple[float, float]]:
            """Returns the cells of a grid across which any of the tensors changes."""
            grid = np.linspace(low, high, _GRID + 1)
            cases = cases_at(grid, grid, stepped=False)
            trial, changes = self.trial(cases), np.zeros(_GRID, bool)
            for rows in (cases.rows(trial(tensor)) for tensor in last):
                changes |= (rows[1:] != rows[:-1]).any(axis=1)
            return [(grid[cell], grid[cell + 1]) for cell in np.flatnonzero(changes)]

        cells = steps_between(_MARGIN, 1 - _MARGIN)
        for _ in range(_REFINEMENTS):
            if len(cells) > _MOST_STEPS:
                middles = (np.arange(_GRID) + 0.5) / _GRID
                return cases_at(middles, np.full(_GRID, 1 / _GRID), stepped=False)
            cells = [finer for cell in cells for finer in steps_between(*cell)]
        bounds = np.array([0, *(round(low, 7) for low, _ in cells), 1])
        return cases_at((bounds[1:] + bounds[:-1]) / 2, np.diff(bounds), stepped=True)


def _combined(first: Cases, second: Cases) -> Cases:
    """Returns every pair of cases of two independent draws."""
    draws = {t: np.repeat(column, len(second.chances), 0) for t, column in first.draws.items()}
    draws |= {t: np.tile(column, (len(first.chances), 1)) for t, column in second.draws.items()}
    chances = np.outer(first.chances, second.chances).ravel()
    return Cases(draws, chances, first.stepped and second.stepped)


def is_per_sample(sources: Sources) -> bool:
    """Returns whether there is at most one draw for each sample, as for a block that is skipped."""
    shapes = [recorded_shape(source.out()) for source in sources]
    return all(shape is not None and set(shape[1:]) <= {1} for shape in shapes)
