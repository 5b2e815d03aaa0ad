"""Matrices with a row for each sample, as polynomials in a loop's values and their activations.

Libraries write the same cell in many ways: with one kernel or one for each gate, with an
activation before or after a split. As polynomials, these ways are all alike.
"""

from dataclasses import dataclass

import numpy as np

from tfzoo.lowering.recurrence.record import Unliftable

HARD_SIGMOID = "HardSigmoid"  # its argument, clipped to [0, 1]
LINEAR = "Linear"  # its argument as it is, kept whole as a factor


@dataclass(eq=False)
class Symbol:
    """A value that an iteration is given: a frame of a sequence, or a state."""


@dataclass(eq=False)
class Activation:
    name: str
    argument: "Polynomial"


Factor = Symbol | Activation
Monomial = tuple[Factor, ...]  # multiplied element by element; the empty one is 1


@dataclass(eq=False)
class Polynomial:
    """A coefficient is a number, a vector with one for each column, or a kernel."""

    terms: dict[Monomial, np.ndarray]
    width: int | None = None  # the number of columns, where that is known

    @classmethod
    def of(cls, factor: Factor, width: int | None = None) -> "Polynomial":
        return cls({(factor,): np.ones((), np.float32)}, width)

    @classmethod
    def constant(cls, value: np.ndarray | float) -> "Polynomial":
        array = np.asarray(value, np.float32)
        if array.size and (array == array.flat[0]).all():
            return cls({(): np.asarray(array.flat[0])})
        if array.shape not in ((array.size,), (1, array.size)):
            raise Unliftable("a constant differs between the samples")
        return cls({(): array.ravel()}, array.size)

    @property
    def value(self) -> np.ndarray | None:
        """A constant has this value."""
        return self.terms.get(()) if len(self.terms) == 1 else None

    def __add__(self, other: "Polynomial") -> "Polynomial":
        width, terms = self._common_width(other), dict(self.terms)
        for monomial, coefficient in other.terms.items():
            if monomial in terms and (terms[monomial].ndim == 2) != (coefficient.ndim == 2):
                raise Unliftable("a value is added to its own product with a kernel")
            terms[monomial] = terms[monomial] + coefficient if monomial in terms else coefficient
        return Polynomial(terms, width)

    def __neg__(self) -> "Polynomial":
        return self * Polynomial.constant(-1)

    def __sub__(self, other: "Polynomial") -> "Polynomial":
        return self + -other

    def __mul__(self, other: "Polynomial") -> "Polynomial":
        product = Polynomial({}, self._common_width(other))
        is_scaling = self.value is not None or other.value is not None
        left, right = (each if is_scaling else each._elementwise() for each in (self, other))
        for first, a in left.terms.items():
            for second, b in right.terms.items():
                if set(first) & set(second):
                    raise Unliftable("a value is squared")
                product += Polynomial({first + second: a * b})
        return product

    def __truediv__(self, other: "Polynomial") -> "Polynomial":
        if other.value is None or not other.value.all():
            raise Unliftable("it divides by what is no constant")
        return self * Polynomial.constant(1 / other.value)

    def __matmul__(self, kernel: np.ndarray) -> "Polynomial":
        def times(monomial: Monomial, coefficient: np.ndarray) -> np.ndarray:
            if coefficient.ndim == 2 or not monomial:
                rows = (*coefficient.shape[:-1], len(kernel))
                return np.asarray(np.broadcast_to(coefficient, rows) @ kernel)
            return kernel if (coefficient == 1).all() else coefficient.reshape(-1, 1) * kernel

        if self.width not in (None, len(kernel)):
            raise Unliftable("a kernel does not fit its input")
        return Polynomial({m: times(m, c) for m, c in self.terms.items()}, kernel.shape[1])

    def through(self, activation: str) -> "Polynomial":
        return Polynomial.of(Activation(activation, self), self.width)

    def clipped(self, low: "Polynomial", high: "Polynomial") -> "Polynomial":
        if (span := (high - low).value) is None or (span <= 0).any():
            raise Unliftable("it clips to limits that are no constants")
        scaled = ((self - low) / (high - low)).through(HARD_SIGMOID) * (high - low)
        return scaled + low if np.any(low.value) else scaled

    def columns(self, start: int, stop: int) -> "Polynomial":
        def part(factor: Factor) -> Factor:
            if isinstance(factor, Symbol):
                raise Unliftable("it takes a part of a frame or of a state")
            return Activation(factor.name, factor.argument.columns(start, stop))

        if (start, stop) == (0, self.width):
            return self
        terms = {
            m if c.ndim == 2 else tuple(map(part, m)): c[..., start:stop] if c.ndim else c
            for m, c in self.terms.items()
        }
        return Polynomial(terms, stop - start)

    def _elementwise(self) -> "Polynomial":
        has_kernel = any(coefficient.ndim == 2 for coefficient in self.terms.values())
        return self.through(LINEAR) if has_kernel else self

    def _common_width(self, other: "Polynomial") -> int | None:
        if self.width and other.width and self.width != other.width:
            raise Unliftable("it broadcasts a column")
        return self.width or other.width
