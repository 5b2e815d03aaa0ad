"""Tensors with Python's operators, so that a rule reads like its formula.

Every op that they add, but that of `choose`, is one that TensorFlow 1.4 has.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tfzoo.graph.builder import Builder
from tfzoo.graph.interpreter import evaluate
from tfzoo.graph.node import Tensor


class Term:
    """A tensor, and the builder that adds what is computed from it."""

    __array_ufunc__ = None  # so that NumPy leaves `array * term` to this class

    def __init__(self, builder: Builder, tensor: Tensor) -> None:
        self.builder, self.tensor = builder, tensor

    @property
    def dtype(self) -> Any:
        return self.tensor.dtype.numpy

    def constant(self, value: Any, dtype: Any = None) -> "Term":
        """Returns a constant in this term's loop or branch, by default of its dtype."""
        return Term(self.builder, self.builder.constant(np.asarray(value, dtype or self.dtype)))

    def vector(self, *sizes: "int | Term") -> "Term":
        """Returns these integers as one tensor, such as a shape."""
        if not any(isinstance(size, Term) for size in sizes):
            return self.constant(sizes, np.int32)
        first, *rest = (s if isinstance(s, Term) else self.constant(s, np.int32) for s in sizes)
        return first.op("Pack", *rest)

    def op(self, op: str, *operands: Any, **attrs: Any) -> "Term":
        """Returns an op of this term and the operands."""
        return Term(self.builder, self.builder(op, self.tensor, *_tensors(operands), **attrs))

    def port(self, number: int) -> "Term":
        return Term(self.builder, self.tensor.node.out(number))

    def pair(self, op: str, other: Any) -> "Term":
        """Returns an op of two operands of one dtype."""
        return self.op(op, other if isinstance(other, Term) else self.constant(other))

    def __add__(self, other: Any) -> "Term":
        return self.pair("Add", other)

    def __sub__(self, other: Any) -> "Term":
        return self.pair("Sub", other)

    def __rsub__(self, other: Any) -> "Term":
        return self.constant(other) - self

    def __mul__(self, other: Any) -> "Term":
        return self.pair("Mul", other)

    def __neg__(self) -> "Term":
        return self.op("Neg")

    def __truediv__(self, other: Any) -> "Term":
        return self.pair("RealDiv", other)

    def __floordiv__(self, other: Any) -> "Term":
        return self.pair("FloorDiv", other)

    def __matmul__(self, other: Any) -> "Term":
        return self.pair("MatMul", other)

    def __getitem__(self, index: int) -> "Term":
        """Returns one entry along the first axis."""
        end = {"end_mask": 1} if index == -1 else {}
        bounds = [index], [index + 1], [1]
        return self.op("StridedSlice", *bounds, shrink_axis_mask=1, **end)

    def flag(self, comparison: str, other: Any, dtype: Any = None) -> "Term":
        """Returns 1 where the comparison holds and 0 elsewhere, by default in this dtype."""
        return self.pair(comparison, other).cast(dtype or self.dtype)

    def choose(self, if_true: Any, if_false: Any) -> "Term":
        """Returns one or the other by this condition. One of them at least is a term."""
        like = if_true if isinstance(if_true, Term) else if_false
        sides = (x if isinstance(x, Term) else like.constant(x) for x in (if_true, if_false))
        return self.op("SelectV2", *sides)

    def clip(self, low: Any, high: Any) -> "Term":
        return self.pair("Maximum", low).pair("Minimum", high)

    def cast(self, dtype: Any) -> "Term":
        if self.dtype == dtype:
            return self
        return Term(self.builder, self.builder.cast(self.tensor, dtype))

    @property
    def shape(self) -> "Term":
        return self.op("Shape")

    @property
    def static_shape(self) -> list[int] | None:
        """An input of a rule has this shape, as TensorFlow infers it. An open size is -1."""
        return self.builder.shapes().get(str(self.tensor))

    @property
    def rank(self) -> int | None:
        return None if (shape := self.static_shape) is None else len(shape)

    @property
    def value(self) -> np.ndarray | None:
        """A term that depends on no input has this value."""
        return evaluate(self.tensor)

    def sizes(self, rank: int) -> list["Term"]:
        shape = self.shape
        return [shape[axis] for axis in range(rank)]

    def arange(self) -> "Term":
        """Returns the integers from 0 up to this one."""
        return self.constant(0).op("Range", self, 1)

    def reshape(self, *sizes: "int | Term") -> "Term":
        return self.op("Reshape", self.vector(*sizes))

    def expand(self, axis: int) -> "Term":
        return self.op("ExpandDims", axis)

    def transpose(self, *order: int) -> "Term":
        return self.op("Transpose", order)

    def window(self, begin: Sequence["int | Term"], size: Sequence["int | Term"]) -> "Term":
        """Returns a slice, in which a size of -1 takes the rest of its axis."""
        return self.op("Slice", self.vector(*begin), self.vector(*size))

    def take(self, indices: "Term", axis: int = 0) -> "Term":
        return self.op("GatherV2", indices, axis)

    def split(self, count: int, axis: int) -> list["Term"]:
        parts = self.constant(axis, np.int32).op("Split", self, num_split=count)
        return [parts.port(number) for number in range(count)]

    def joined(self, *others: "Term", axis: int = 0) -> "Term":
        return self.op("ConcatV2", *others, axis) if others else self

    def padded(self, *widths: Sequence["int | Term"], fill: float = 0) -> "Term":
        """Returns the term with that many values before and after each axis."""
        margins = self.vector(*(n for pair in widths for n in pair)).reshape(-1, 2)
        return self.op("PadV2", margins, self.constant(fill)) if fill else self.op("Pad", margins)


def _tensors(operands: Sequence[Any]) -> list[Any]:
    return [each.tensor if isinstance(each, Term) else each for each in operands]


# Takes a node and its inputs. Returns a term for each output, or None to leave the node as it is.
Rule = Callable[..., Sequence[Term] | None]
