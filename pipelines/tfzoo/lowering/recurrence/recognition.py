"""Tells whether the polynomial for a state's next value is that of a known cell."""

from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from itertools import permutations
from typing import Any, NamedTuple

import numpy as np

from tfzoo.lowering.recurrence.polynomials import (
    HARD_SIGMOID,
    LINEAR,
    Activation,
    Monomial,
    Polynomial,
    Symbol,
)
from tfzoo.lowering.recurrent_cell import Cell, Gate

_SATURATING = ("Sigmoid", HARD_SIGMOID)


class Layer(NamedTuple):
    cell: Cell
    inputs: dict[Symbol, int]  # their widths; side by side, they are the cell's features
    states: list[Symbol]  # the hidden state, and an LSTM's cell state


class _Mismatch(Exception):
    """The polynomial is not of the form that was tried."""


def recognise(
    hidden: Symbol, following: Mapping[Symbol, Polynomial], frames: Collection[Symbol]
) -> Layer | None:
    """`following` has the states' next values. `frames` are the values that need no state of the
    layer itself: those of the sequences, and the outputs of the layers below."""
    attempts: list[Callable[[_Reader], Layer]] = [_Reader.lstm, _Reader.gru, _Reader.rnn]
    for attempt in attempts:
        with suppress(_Mismatch):
            return attempt(_Reader(hidden, following, frames))
    return None


class _Reader:
    def __init__(
        self, hidden: Symbol, following: Mapping[Symbol, Polynomial], frames: Collection[Symbol]
    ) -> None:
        self._hidden, self._following, self._frames = hidden, following, frames
        self._next = following[hidden]
        self._units = self._next.width or 0

    def rnn(self) -> Layer:
        """h' = new"""
        ((new,),) = _products(self._next, 1)
        (new,) = _activations(new)
        return self._layer("RNN", {"h": new.argument.terms}, [new])

    def gru(self) -> Layer:
        """h' = update * h + (1 - update) * new"""
        terms, hidden = self._next.terms, self._hidden
        alone = [monomial[0] for monomial in terms if len(monomial) == 1]
        update, new = _activations(_beside(hidden, terms), _only(alone))
        signs = {frozenset(monomial): value for monomial, value in terms.items()}
        wanted: dict[Monomial, int] = {(update, hidden): 1, (new,): 1, (update, new): -1}
        _require(len(terms) == len(wanted))
        _require(all(_is(signs.get(frozenset(m)), sign) for m, sign in wanted.items()))
        candidate, bias = dict(new.argument.terms), None
        product = _only([monomial for monomial in candidate if len(monomial) == 2])
        _require((hidden,) not in candidate)
        if hidden in product:
            (reset,) = _activations(_beside(hidden, [product]))
            candidate[(hidden,)] = candidate.pop(product)
        else:  # the reset gate comes after the state's kernel
            _require(_is(candidate.pop(product), 1))
            reset, inner = sorted(_activations(*product), key=lambda each: each.name == LINEAR)
            carried = dict(inner.argument.terms)
            bias = self._vector(carried.pop((), 0))
            _require(inner.name == LINEAR and list(carried) == [(hidden,)])
            candidate |= carried
        _require(update.name == reset.name and update.name in _SATURATING)
        gates = {"z": update.argument.terms, "r": reset.argument.terms, "h": candidate}
        return self._layer("GRU", gates, [update, new], recurrent_bias=bias)

    def lstm(self) -> Layer:
        """c' = keep * c + admit * new, and h' = show * output(c')"""
        (product,) = _products(self._next, 2)
        show, output, memory = _only(
            [
                (show, output, state)
                for show, output in permutations(_activations(*product))
                for state, value in self._following.items()
                if value is output.argument
            ]
        )
        sums = _products(output.argument, 2, 2)
        (keep,) = _activations(_beside(memory, sums))
        added = _activations(*_only([monomial for monomial in sums if memory not in monomial]))
        admit, new = sorted(added, key=lambda each: each.name != keep.name)
        _require(admit.name == keep.name == show.name and keep.name in _SATURATING)
        named = {"i": admit, "o": show, "f": keep, "c": new}
        gates = {letter: dict(each.argument.terms) for letter, each in named.items()}
        peepholes = {letter: self._vector(gates[letter].pop((memory,), 0)) for letter in "if"}
        peepholes["o"], again = (self._vector(gates["o"].pop(each, 0)) for each in sums)
        _require(np.array_equal(peepholes["o"], again))
        used = peepholes if any(map(np.any, peepholes.values())) else {}
        return self._layer("LSTM", gates, [keep, new, output], memory, peepholes=used)

    def _layer(
        self,
        kind: Any,
        gates: dict[str, dict[Monomial, np.ndarray]],
        activations: list[Activation],
        *memory: Symbol,
        **extras: Any,
    ) -> Layer:
        """Each gate must be a bias, plus kernels times the hidden state and some frames."""
        hidden, units = self._hidden, self._units
        widths: dict[Any, int] = {hidden: units}
        for monomial, kernel in (t for terms in gates.values() for t in terms.items() if t[0]):
            symbol, *others = monomial
            _require(not others and kernel.ndim == 2)
            _require(symbol is hidden or symbol in self._frames)
            _require(kernel.shape == (widths.setdefault(symbol, len(kernel)), units))
        inputs = {symbol: width for symbol, width in widths.items() if symbol is not hidden}
        _require(bool(inputs) and all(each.name != LINEAR for each in activations))

        def gate(terms: dict[Monomial, np.ndarray]) -> Gate:
            recurrent, *kernels = (
                terms.get((symbol,), np.zeros((width, units), np.float32))
                for symbol, width in widths.items()
            )
            kernel = np.vstack(kernels) if kernels[1:] else kernels[0]
            return Gate(kernel, recurrent, self._vector(terms.get((), 0)))

        weights = {letter: gate(terms) for letter, terms in gates.items()}
        cell = Cell(kind, weights, tuple(each.name for each in activations), **extras)
        return Layer(cell, inputs, [hidden, *memory])

    def _vector(self, value: Any) -> np.ndarray:
        _require(np.shape(value) in ((), (self._units,)))
        return np.full(self._units, value, np.float32)


def _require(holds: bool) -> None:
    if not holds:
        raise _Mismatch


def _only(found: list[Any]) -> Any:
    _require(len(found) == 1)
    return found[0]


def _is(coefficient: np.ndarray | None, number: int) -> bool:
    """A hard sigmoid's factors, such as 6 and 1/6, cancel only to within their rounding."""
    if coefficient is None or coefficient.ndim == 2:
        return False
    return np.allclose(coefficient, number, rtol=2e-7, atol=0)


def _products(polynomial: Polynomial, *lengths: int) -> list[Monomial]:
    """Returns the terms of a plain sum of products that have so many factors each."""
    terms = polynomial.terms
    _require(tuple(map(len, terms)) == lengths and all(_is(each, 1) for each in terms.values()))
    return list(terms)


def _beside(symbol: Symbol, monomials: Collection[Monomial]) -> Any:
    """Returns the one factor by which the symbol is multiplied."""
    product = _only([monomial for monomial in monomials if symbol in monomial])
    return _only([factor for factor in product if factor is not symbol])


def _activations(*factors: Any) -> list[Activation]:
    _require(all(isinstance(factor, Activation) for factor in factors))
    return list(factors)
