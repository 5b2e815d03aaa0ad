"""Diagonals, cross products and linear systems."""

from collections.abc import Sequence

import numpy as np

from tfzoo.graph.node import Node
from tfzoo.graph.terms import Term
from tfzoo.lowering.rules import rule


def _offset(like: Term, options: Sequence[Term]) -> Term | None:
    """Returns how far above the main diagonal the op works, or None for a band of several."""
    if not options:
        return like.constant(0, np.int32)
    if (listed := options[0].value) is not None:
        return options[0].constant(listed.min()) if listed.min() == listed.max() else None
    return options[0].reshape(-1)[0] if options[0].static_shape in ([], [1]) else None


def _with_entries(diagonal: Term, offset: Term, rows: Term, columns: Term, others: Term) -> Term:
    """Returns matrices with this diagonal, and `others` elsewhere."""
    places = (rows.arange() + offset.pair("Minimum", 0)).clip(0, diagonal.shape[-1] - 1)
    is_on_it = (rows.arange() + offset).expand(1).pair("Equal", columns.arange())
    return is_on_it.choose(diagonal.take(places, axis=-1).expand(-1), others)


@rule("MatrixDiagV2", "MatrixDiagV3")
def _diagonal_matrix(node: Node, diagonal: Term, *options: Term) -> list[Term] | None:
    if (offset := _offset(diagonal, options)) is None:
        return None
    (rows, columns, filler), length = options[1:], diagonal.shape[-1]
    # A size of -1 is the least that holds the diagonal. With both, the matrix is square.
    least = length - offset.pair("Minimum", 0), length + offset.pair("Maximum", 0)
    side = least[0].pair("Maximum", least[1]) * rows.pair("Maximum", columns).flag("Less", 0)
    rows, columns = (
        given.pair("Maximum", needed).pair("Maximum", side)
        for given, needed in zip((rows, columns), least, strict=True)
    )
    return [_with_entries(diagonal, offset, rows, columns, filler)]


@rule("MatrixDiagPart", "MatrixDiagPartV2", "MatrixDiagPartV3")
def _diagonal(node: Node, matrices: Term, *options: Term) -> list[Term] | None:
    if (offset := _offset(matrices, options)) is None:
        return None
    shape = matrices.shape
    rows, columns = shape[-2], shape[-1]
    leading = shape.op("StridedSlice", [0], [-2], [1], Index=np.int32)
    top, left = (-offset).pair("Maximum", 0), offset.pair("Maximum", 0)
    length = (rows - top).pair("Minimum", columns - left)
    places = length.arange() * (columns + 1) + (top * columns + left)
    entries = matrices.reshape(-1, rows * columns).take(places, axis=1)
    return [entries.op("Reshape", leading.joined(length.reshape(1)))]


@rule("MatrixSetDiag", "MatrixSetDiagV2", "MatrixSetDiagV3")
def _with_diagonal(node: Node, matrices: Term, diagonal: Term, *options: Term) -> list[Term] | None:
    if (offset := _offset(matrices, options)) is None:
        return None
    return [_with_entries(diagonal, offset, matrices.shape[-2], matrices.shape[-1], matrices)]


@rule("Diag")
def _diagonal_tensor(node: Node, diagonal: Term) -> list[Term]:
    size = diagonal.op("Size")
    matrix = _with_entries(diagonal.reshape(-1), size.constant(0), size, size, diagonal.constant(0))
    return [matrix.op("Reshape", diagonal.shape.joined(diagonal.shape))]


@rule("DiagPart")
def _diagonal_of_tensor(node: Node, tensor: Term) -> list[Term]:
    half = tensor.shape.reshape(2, -1)[0]
    size = half.op("Prod", 0)
    return [tensor.reshape(-1).take(size.arange() * (size + 1)).op("Reshape", half)]


@rule("Cross")
def _cross(node: Node, a: Term, b: Term) -> list[Term]:
    following, last = a.vector(1, 2, 0), a.vector(2, 0, 1)
    return [a.take(following, -1) * b.take(last, -1) - a.take(last, -1) * b.take(following, -1)]


@rule("MatrixSolve")
def _solve(node: Node, matrices: Term, right: Term) -> list[Term]:
    inverse = matrices.op("MatrixInverse")
    return [inverse.op("BatchMatMul", right, adj_x=node.attr("adjoint", False))]
