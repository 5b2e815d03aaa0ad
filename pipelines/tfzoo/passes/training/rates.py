"""Finds the value of a fed rate or noise level at which the model is not disturbed.

`U < p` may keep a value or drop it, so its form tells nothing. The rate is run at 0 and at 1.
The right value leaves nothing to chance, and lets the model's own data through.
"""

from collections.abc import Sequence
from enum import Enum
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tfzoo.graph import Node, Tensor, op_kinds
from tfzoo.graph.contexts import Conditional, conditionals
from tfzoo.graph.interpreter import Interpreter, Traced, VariableReader
from tfzoo.graph.match import skip
from tfzoo.graph.randomness import Randomness, signal_of
from tfzoo.graph.shapes import recorded_shape
from tfzoo.graph.signal import (
    are_strangers,
    builds_on,
    history,
    models_own,
    reached_by_value,
    value_operands,
)
from tfzoo.graph.trial import SCALINGS, Numbers
from tfzoo.passes.draft import Draft
from tfzoo.passes.training.random_places import is_kept

_ARITHMETIC = SCALINGS | op_kinds.ADDS | {"Sub", "SparseDenseCwiseMul", "SparseDenseCwiseDiv"}


class Caveat(Enum):
    """A reason why inference may want another value than the one that leaves nothing to chance."""

    BLENDS = (
        "No layer is then skipped, but as with zoneout, inference may instead weigh the layers by "
        "the rate used in training."
    )
    SWAPS_NETWORKS = "But it also chooses between two networks with different inputs."
    SWAPS_FUNCTIONS = "But it also chooses between activations or poolings."
    CONDITIONS = "But the network also reads it, as a denoiser reads the level of its noise."


class Rate(NamedTuple):
    """The value of a rate at which nothing is dropped."""

    value: float
    caveat: Caveat | None = None


class Draws(NamedTuple):
    """The random ops that a setting governs."""

    sources: list[Node]
    has_mask: bool  # some of them drop values, where others add noise


class Rates:
    """Examines the `settings`: the placeholders on a path that are too small to be data."""

    def __init__(
        self, draft: Draft, path: Sequence[Node], settings: Sequence[Node], read: VariableReader
    ) -> None:
        self._read = read
        self._draft, self._path, self._members = draft, path, set(path)
        self._signal = signal_of(path, settings)
        random = reached_by_value((n for n in path if n.op in op_kinds.RANDOM), self._members)
        self._fixed = self._members - self._signal - random

    def steers_branch(self, setting: Node) -> bool:
        """Returns whether the setting decides a condition, with no help from data or chance."""
        reached = reached_by_value([setting], self._fixed)
        readers = (reader for node in reached for reader in node.readers if reader in self._members)
        return any((condition := _condition(r)) and condition.node in reached for r in readers)

    def neutral(self, setting: Node) -> Rate | None:
        at_zero, at_one = (self._try(setting, value) for value in (0.0, 1.0))
        if at_zero is None or at_one is None:
            return None if at_zero is at_one else Rate(float(at_zero is None))
        sides = (at_zero, at_one)
        own = models_own(*(next(iter(side), None) for side in sides))
        if own is None:
            return None
        pairs = list(zip(sides[own], sides[1 - own], strict=False))
        if pairs and builds_on(*pairs[0]):
            return Rate(float(own), Caveat.BLENDS)
        is_guess = bool(pairs) and all(are_strangers(*pair) for pair in pairs)
        return Rate(float(own), Caveat.SWAPS_NETWORKS if is_guess else None)

    def draws(self, setting: Node) -> Draws:
        if not setting.out().dtype.is_float:
            return Draws([], False)
        randomness = self._randomness(setting, 0.5)
        found = [randomness.sources(drawn) for drawn, _ in self._injections(randomness, setting)]
        groups = list(filter(None, found))
        has_mask = any(randomness.cases(group).stepped for group in groups)
        return Draws(sorted({node for group in groups for node in group}, key=str), has_mask)

    def enters_network(self, setting: Node) -> bool:
        """Returns whether the setting reaches the data other than by a draw or a condition.

        Beside a mask, plain arithmetic with it is the scaling that makes up for what is dropped.
        """
        reached = reached_by_value([setting], self._fixed) if setting.out().dtype != "bool" else ()
        uses = [
            (tensor, reader)
            for node in reached
            for reader in node.readers
            if reader in self._signal
            for tensor in value_operands(reader)
            if tensor.node is node and tensor != _condition(reader)
        ]
        for tensor, reader in uses:
            is_weighted = any(map(_is_weights, history(tensor)))
            if is_weighted or reader.op not in _ARITHMETIC:
                return True
        draws = self.draws(setting) if uses else Draws([], False)
        return bool(draws.sources) and not draws.has_mask

    def _randomness(self, setting: Node, value: float) -> Randomness:
        tensor = setting.out()
        given = np.full(recorded_shape(tensor) or (), value, tensor.dtype.numpy)
        interpreter = Interpreter({tensor: Traced(given)}, self._read)
        return Randomness(self._members, Numbers(interpreter, self._signal))

    @cached_property
    def _conditionals(self) -> dict[Tensor, list[Conditional]]:
        return conditionals(self._path)

    def _try(self, setting: Node, value: float) -> list[Tensor] | None:
        """Returns what gets through, if the setting governs draws and this value idles them."""
        randomness = self._randomness(setting, value)
        injections = self._injections(randomness, setting)
        passed = []
        for drawn, reader in injections:
            sources = randomness.sources(drawn) or frozenset()
            values = randomness.values(drawn, randomness.cases(sources))
            if is_kept(self._draft, sources) or not np.isfinite(values).all() or np.ptp(values):
                return None
            passed.append(self._passed(drawn, reader, bool(values[0])))
        return list(filter(None, passed)) if injections else None

    def _injections(self, randomness: Randomness, setting: Node) -> list[tuple[Tensor, Node]]:
        """Returns the drawn tensors that the setting governs, each with an op that reads it.

        There are none if this value of the setting would spoil the data on another way.
        """
        injections = []
        visited, pending = {setting}, [setting]
        while pending:
            for tensor, reader in randomness.read_tensors(pending.pop()):
                if _spoils(randomness, tensor, reader):
                    return []
                result = reader.out()
                is_governed = randomness.sources(result) or _is_known(randomness.numbers, result)
                if is_governed and tensor in value_operands(reader):
                    pending += [] if reader in visited else [reader]
                    visited.add(reader)
                elif randomness.sources(tensor):
                    injections.append((tensor, reader))
        return injections

    def _passed(self, drawn: Tensor, reader: Node, holds: bool) -> Tensor | None:
        """Returns the data that an op lets through, where the drawn tensor is zero or is not."""
        if reader.op == "Mul":
            return next((t for t in reader.inputs if t != drawn), None) if holds else None
        if reader.op in op_kinds.ADDS | {"Sub"}:  # such as a mask on attention's logits
            return None if holds else next((t for t in reader.inputs if t != drawn), None)
        if reader.op in op_kinds.SELECTS:
            return reader.inputs[1 if holds else 2]
        results = self._conditionals.get(skip(drawn, op_kinds.CARRIERS))
        return results[0].sides[holds] if results else None


def _is_weights(node: Node) -> bool:
    return node.op in op_kinds.VARIABLES and bool(recorded_shape(node.out()))


def _condition(node: Node) -> Tensor | None:
    if node.op in op_kinds.SWITCHES:
        return node.inputs[1]
    return node.inputs[0] if node.op in op_kinds.SELECTS else None


def _is_known(numbers: Numbers, tensor: Tensor) -> bool:
    if tensor.node in numbers.signal:
        return False
    return numbers.interpreter.constant(tensor) is not None or numbers.filling(tensor) is not None


def _spoils(randomness: Randomness, tensor: Tensor, reader: Node) -> bool:
    """Returns whether the reader divides by a zero, or has one in place of its data."""
    if randomness.numbers.filling(tensor) != 0:
        return False
    if reader.op in op_kinds.DIVISIONS:
        return reader.inputs[1] == tensor
    for factor in reader.inputs if reader.op == "Mul" else ():
        sources = randomness.sources(factor)
        if sources and skip(factor, op_kinds.CARRIERS).op not in op_kinds.RANDOM:
            cases = randomness.cases(sources)
            is_mask = cases.stepped and not cases.is_sure
            return is_mask or bool(abs(cases.chances @ randomness.values(factor, cases)) > 1e-6)
    return False
