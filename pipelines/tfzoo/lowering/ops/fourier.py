"""Fourier transforms as products with a matrix, for the converters that lack complex numbers."""

from collections.abc import Sequence

import numpy as np

from tfzoo.graph import Node
from tfzoo.graph.interpreter import evaluate
from tfzoo.graph.match import skip
from tfzoo.graph.terms import Term
from tfzoo.lowering.rules import rule

_LONGEST = 8192  # the two matrices of this length take 270 MB
# These move the values of their first input, and so do the same to each part.
_MOVES = ("StridedSlice", "Slice", "Reshape", "Transpose", "ExpandDims", "Squeeze", "Pad")

Parts = tuple[Term, Term]


def _length(size: Term) -> int | None:
    return None if size.value is None or size.value.item() > _LONGEST else int(size.value.item())


def _angles(length: int) -> np.ndarray:
    """Returns [samples, frequencies]."""
    return 2 * np.pi / length * np.outer(np.arange(length), np.arange(length // 2 + 1))


def _times(x: Term, matrix: np.ndarray) -> Term:
    """Multiplies along the last axis, which is first cut or padded to fit."""
    shape, width = x.shape, x.shape[-1]
    leading = shape.op("StridedSlice", [0], [-1], [1])
    rows = x.reshape(leading.joined(x.vector(1)).op("Prod", 0), width)
    rows = rows.padded((0, 0), (0, (len(matrix) - width).pair("Maximum", 0)))
    result = rows.window([0, 0], [-1, len(matrix)]) @ matrix
    return result.op("Reshape", leading.joined(x.vector(matrix.shape[1])))


def _of_planes(x: Term, height: int, width: int) -> Parts | None:
    """Transforms the rows, and then the columns of both their parts."""
    if (rank := x.rank) is None or max(height, width) > _LONGEST:
        return None
    swap, across = (*range(rank - 2), rank - 1, rank - 2), _angles(width)
    down = 2 * np.pi / height * np.outer(np.arange(height), np.arange(height))
    a, b = (_times(x, each).transpose(*swap) for each in (np.cos(across), -np.sin(across)))
    cosines, sines = np.cos(down), np.sin(down)
    real, imaginary = _times(a, cosines) + _times(b, sines), _times(b, cosines) - _times(a, sines)
    return real.transpose(*swap), imaginary.transpose(*swap)


def _parts(z: Term) -> Parts | None:
    """Returns the real and imaginary parts, if plain ops can compute them."""
    node = skip(z.tensor).node
    operands = [Term(z.builder, each) for each in node.inputs]
    if node.op == "Const":
        return z.constant(node.value.real, np.float32), z.constant(node.value.imag, np.float32)
    if node.op == "Complex":
        return operands[0], operands[1]
    if node.op == "RFFT" and (length := _length(operands[1])):
        angles = _angles(length)
        return _times(operands[0], np.cos(angles)), _times(operands[0], -np.sin(angles))
    if node.op == "RFFT2D" and (lengths := operands[1].value) is not None:
        return _of_planes(operands[0], *lengths.tolist())
    if node.op in (*_MOVES, "Conj") and (moved := _parts(operands[0])):
        if node.op == "Conj":
            return moved[0], -moved[1]
        attrs = {**node.attrs, "T": np.float32}
        return moved[0].op(node.op, *operands[1:], **attrs), moved[1].op(
            node.op, *operands[1:], **attrs
        )
    if node.op in ("Mul", "Add", "AddV2", "Sub"):
        first, second = map(_parts, operands)
        if first and second:
            (a, b), (c, d) = first, second
            return (
                (a * c - b * d, a * d + b * c)
                if node.op == "Mul"
                else (a.pair(node.op, c), b.pair(node.op, d))
            )
    return None


@rule("ComplexAbs", "Real", "Imag", "Angle", on=("onnx",))
def _of_parts(node: Node, z: Term) -> list[Term] | None:
    if z.dtype != np.complex64 or (parts := _parts(z)) is None:
        return None
    real, imaginary = parts
    if node.op == "ComplexAbs":
        return [(real * real + imaginary * imaginary).op("Sqrt")]
    if node.op == "Angle":
        return [imaginary.pair("Atan2", real)]
    return [real if node.op == "Real" else imaginary]


@rule("ComplexAbs", "Real", "Imag", on=("tflite",))
def _of_other_parts(node: Node, z: Term) -> Sequence[Term] | None:
    """Keeps TFLite's own transform, which takes a power of two, where the node reads just that."""
    source = skip(z.tensor)
    lengths = evaluate(source.inputs[1]) if source.op in ("RFFT", "RFFT2D") else None
    is_own = lengths is not None and all(int(each).bit_count() == 1 for each in lengths.flat)
    return None if is_own else _of_parts(node, z)


@rule("IRFFT", on=("onnx", "tflite"))
def _inverse(node: Node, z: Term, size: Term) -> list[Term] | None:
    if not (length := _length(size)) or (parts := _parts(z)) is None:
        return None
    angles = _angles(length).T
    # Each frequency stands for its mirror image too, unless it is its own.
    weights = np.where(2 * np.arange(len(angles)) % length, 2, 1)[:, None] / length
    return [_times(parts[0], np.cos(angles) * weights) - _times(parts[1], np.sin(angles) * weights)]
