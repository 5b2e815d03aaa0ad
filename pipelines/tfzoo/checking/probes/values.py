"""The values at which to try a float32 result: any that its inputs can validly hold."""

from collections.abc import Callable, Container, Iterator, Sequence
from functools import partial
from itertools import chain, zip_longest
from typing import Any

import numpy as np

from tfzoo.checking.probes.hints import Hints
from tfzoo.data.dataset import Sample
from tfzoo.data.synthetic.roles import role_of
from tfzoo.graph import Graph
from tfzoo.graph.uses import uses
from tfzoo_runtime.ports import Input

_Draw = Callable[[np.random.Generator, np.ndarray], Any]  # gives values in place of the usual ones
_Styles = dict[str, _Draw]  # by title
_FEW = 256
_MOST_GUESSES = 32
_SMALL_SIZES = {"f": (-3, 3), "i": (1, 9), "u": (1, 9)}


def _between(low: float, high: float) -> _Draw:
    return lambda rng, usual: rng.uniform(low, high, usual.shape).astype(np.float32)


def _among(*values: float) -> _Draw:
    """Draws each of the values as often as any other, so that a small input has them all."""
    return lambda rng, usual: rng.permutation(
        np.resize(rng.permutation(values), usual.size)
    ).reshape(usual.shape)


def _in_pairs(*values: float) -> _Draw:
    """Draws the first values twice each, so that even a small input has ties."""
    return lambda rng, usual: rng.permutation(np.resize(np.repeat(values, 2), usual.size)).reshape(
        usual.shape
    )


def _repeated(values: Any, rng: np.random.Generator, usual: np.ndarray) -> np.ndarray:
    return np.resize(values, usual.shape)


def _whole(low: int, high: int, signs: Sequence[int] = (1,)) -> _Draw:
    return lambda rng, usual: rng.integers(low, high, usual.shape) * _among(*signs)(rng, usual)


_FLOATS: _Styles = {
    "values of either sign": _between(-3, 3),
    "large values": _between(-1000, 1000),
    "tied values": _in_pairs(0.5, -1.5, 2.5, 0, 1.5, -0.5, 1, -2.5, -1, 2, -2),
    "zeros": _among(0),
    "values that all inputs share": partial(_repeated, [2, -1, 0.5, 3]),
    "large positive values": _between(100, 1000),
    "negative values": _between(-3, 0),
    "moderate values": _between(-30, 30),
    "tiny values": _between(-1e-4, 1e-4),
    "large negative values": _between(-1000, -100),
    "huge values": _between(-1e5, 1e5),
    "noise from 0 to 1": _between(0, 1),
}
_INTEGERS: _Styles = {
    "integers of either sign": _whole(1, 10, (1, -1)),
    "integers past 2^24": _whole(2**24, 2**25),
    "positive integers": _whole(1, 1000),
    "negative integers": _whole(-1000, 0),
    "zeros among the integers": _among(0, 1, 2),
    "values that all inputs share": partial(_repeated, [2, -1, 5, 3]),
    "large integers of either sign": _whole(2**24, 2**25, (-1, 1)),
}
_FLAGS: _Styles = {"flags that are set": _among(1), "flags that are cleared": _among(0)}
_LENGTHS: _Styles = {
    "lengths one short": lambda rng, usual: np.maximum(usual - 1, 1),
    "short lengths": lambda rng, usual: np.maximum(usual // 3, 1),
    "lengths of 1": _among(1),
}
_MASKS: _Styles = {"a mask of one step": lambda rng, usual: np.arange(usual.shape[1]) < 1}


def _unknown_words(usual: np.ndarray) -> np.ndarray:
    words = [f"Wört {number}".encode() for number in range(usual.size)]
    return np.array(words, object).reshape(usual.shape)


class Values:
    """Varies these inputs of a sample. Those of one kind change together, and others stay, so
    that a value which the source refuses costs only its own probe."""

    def __init__(
        self, graph: Graph, ports: Sequence[Input], usual: Sample, hints: Hints, seed: int
    ) -> None:
        self._graph, self._usual, self._hints = graph, usual, hints
        self._rng = np.random.default_rng(seed)
        self._ports = [
            port
            for port in ports
            if port.fill is None and usual[port.tensor].dtype.kind in "fiub"
            if usual[port.tensor].size and port.tensor not in hints.structural
        ]
        self._texts = [p.tensor for p in ports if p.dtype == "string" and p.fill is None]
        shapes = {name: list(values.shape) for name, values in usual.items()}
        self._roles = {port.tensor: role_of(graph, port, shapes) for port in self._ports}

    def variations(self) -> Iterator[tuple[str, Sample]]:
        """Yields each with its title, the most telling first."""
        styles = {port.tensor: self._styles(port) for port in self._ports}
        titles = dict.fromkeys(chain.from_iterable(zip_longest(*styles.values())))
        seen = [self._usual]
        for title in filter(None, titles):
            drawn = {name: own[title] for name, own in styles.items() if title in own}
            sample = self._drawn(drawn)
            is_even = any(
                sample[n].size > _FEW and sample[n].min() == sample[n].max() for n in drawn
            )
            if is_even and self._hints.normalises:
                continue
            if not any(all(np.array_equal(sample[n], old[n]) for n in styles) for old in seen):
                seen.append(sample)
                yield title + ", as far as they are valid" * self._is_bounded(drawn), sample
        if self._texts:
            unknown = {name: _unknown_words(self._usual[name]) for name in self._texts}
            yield "unknown words", self._usual | unknown

    def padded(self) -> Iterator[tuple[str, Sample]]:
        """Yields the one variation that is as realistic as the usual sample."""
        title = "short lengths"
        lengths = [name for name, role in self._roles.items() if role.kind == "length"]
        if lengths:
            yield title, self._drawn(dict.fromkeys(lengths, _LENGTHS[title]))

    def extremes(self) -> Iterator[tuple[str, Sample]]:
        """Yields samples that may take a branch which no other took."""
        numbers = [name for name, role in self._roles.items() if role.kind == "number"]
        near = [limit + step * (abs(limit) or 1) for limit in self._hints.thresholds for step in (
            0, 0.01, -0.01, 1, -1)]  # fmt: skip
        ladder = [sign * 10.0**power for power in (0, 1, 2, 4, 6, -1, -6) for sign in (1, -1)]
        groups = [numbers, *([name] for name in numbers if numbers[1:])] if numbers else []
        for group in groups:
            for level in dict.fromkeys(near + ladder):
                yield f"values of {level:g}", self._drawn(dict.fromkeys(group, _among(level)))

    def coincidences(self) -> Iterator[tuple[str, Sample]]:
        """Yields samples for outputs that only rare inputs change, as where two must be equal."""
        numbers = [p for p in self._ports if self._roles[p.tensor].kind in ("number", "length")]
        for constant in self._hints.matched:
            draw = partial(_repeated, constant)
            draws: dict[str, _Draw] = {port.tensor: draw for port in numbers}
            yield "the values that the graph looks for", self._drawn(draws)
        whole = [p.tensor for p in numbers if "int" in p.dtype and not p.range]
        for _ in range(_MOST_GUESSES if whole else 0):
            usual = ((name, self._usual[name]) for name in whole)
            small = {n: np.asarray(_whole(0, 4)(self._rng, each), each.dtype) for n, each in usual}
            yield "small integers", self._usual | small

    def _is_bounded(self, names: Container[str]) -> bool:
        ports = (port for port in self._ports if port.tensor in names)
        return any(port.range or port.tensor in self._hints.sizing for port in ports)

    def _drawn(self, draws: dict[str, _Draw]) -> Sample:
        sample = dict(self._usual)
        for port in self._ports:
            if draw := draws.get(port.tensor):
                usual = sample[port.tensor]
                values = np.broadcast_to(draw(self._rng, usual), usual.shape)
                sample[port.tensor] = np.array(np.clip(values, *self._bounds(port)), usual.dtype)
        return sample

    def _styles(self, port: Input) -> _Styles:
        role, dtype, hints = self._roles[port.tensor], self._usual[port.tensor].dtype, self._hints
        low, high = self._bounds(port)
        styles: _Styles = {}
        if port.range or role.kind == "index" or dtype == np.uint8:
            is_whole = dtype.kind != "f" or role.kind == "index"
            spread = _whole(int(low), int(high) + 1) if is_whole else _between(low, high)
            styles = {"noise over the range": spread, "the range's ends": _among(low, high)}
        if role.kind == "mask":
            return styles | _MASKS
        if role.kind == "length":
            styles |= _LENGTHS
            if port.tensor in hints.sizing | hints.compared:  # else it may be any number
                return styles
        if dtype.kind == "b":
            return _FLAGS
        if role.kind in ("number", "length"):
            styles |= _FLOATS if dtype.kind == "f" else _INTEGERS
        if dtype == np.int64 and role.kind != "index" and self._is_computed_on_as_int64(port):
            styles["integers past 2^31"] = _whole(2**32, 2**33)
        if dtype.kind == "f" and port.tensor in hints.tested_for_nan:
            styles["missing values"] = _among(np.nan, 0.5, -1)
            styles["infinite values"] = _among(np.inf, 0.5, -np.inf)
        if role.kind != "sample_rate" and port.tensor in hints.compared and hints.thresholds:
            step = 1e-3 if dtype.kind == "f" and role.kind != "index" else 1
            near = [limit + side * step for limit in hints.thresholds for side in (0, 1, -1)]
            styles["the graph's thresholds"] = _among(*near)
        return styles

    def _bounds(self, port: Input) -> tuple[float, float]:
        """Returns the lowest and the highest value to try."""
        role, dtype = self._roles[port.tensor], self._usual[port.tensor].dtype
        if dtype.kind == "b":
            return 0, 1
        low, high = -np.inf, np.inf
        if dtype.kind != "f" or dtype == np.float16:
            limits = np.finfo(dtype) if dtype.kind == "f" else np.iinfo(dtype)
            low, high = max(float(limits.min), -(2.0**62)), min(float(limits.max), 2.0**62)
        if port.range:
            low, high = max(low, port.range[0]), min(high, port.range[1])
            return (
                (low, high) if dtype.kind == "f" else (np.ceil(low), max(high // 1, np.ceil(low)))
            )
        if role.kind == "index":
            return 0, min(high, role.bound - 1)
        if role.kind == "number" and port.tensor in self._hints.sizing:
            low, high = _SMALL_SIZES[dtype.kind]
            return low, max([high, *(n + 1 for n in self._hints.thresholds if n < _FEW)])
        return low, high

    def _is_computed_on_as_int64(self, port: Input) -> bool:
        """Returns False for a count that the graph at once makes a float or an int32."""
        readers = uses(self._graph, self._graph.tensor(port.tensor))
        return any(node.inputs[operand].dtype == "int64" for node, operand in readers)
