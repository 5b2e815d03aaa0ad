"""Diagonals, cross products and linear systems."""

import numpy as np

from tfzoo.graph.interpreter import evaluate
from tfzoo.graph.node import Node
from tfzoo.graph.terms import Term
from tfzoo.lowering.rules import rule


def _has_values(operands: tuple[Term, ...], *usual: int) -> bool:
    """Returns whether the operands that later versions of an op added leave its meaning alone."""
    pairs = zip((evaluate(each.tensor) for each in operands), usual, strict=False)
    return all(value is not None and np.array_equal(value, wanted) for value, wanted in pairs)


def _on_diagonal(rows: Term, columns: Term) -> Term:
    return rows.arange().expand(1).pair("Equal", columns.arange())


@rule("MatrixDiagV2", "MatrixDiagV3")
def _diagonal_matrix(node: Node, diagonal: Term, *options: Term) -> list[Term] | None:
    if not _has_values(options, 0, -1, -1, 0):
        return None
    size = diagonal.shape[-1]
    return [_on_diagonal(size, size).choose(diagonal.expand(-1), 0)]


@rule("MatrixDiagPart", "MatrixDiagPartV2", "MatrixDiagPartV3")
def _diagonal(node: Node, matrices: Term, *options: Term) -> list[Term] | None:
    if not _has_values(options, 0):
        return None
    shape = matrices.shape
    rows, columns = shape[-2], shape[-1]
    leading = shape.op("StridedSlice", [0], [-2], [1], Index=np.int32)
    length = rows.pair("Minimum", columns)
    entries = matrices.reshape(-1, rows * columns).take(length.arange() * (columns + 1), axis=1)
    return [entries.op("Reshape", leading.joined(length.reshape(1)))]


@rule("MatrixSetDiag", "MatrixSetDiagV2", "MatrixSetDiagV3")
def _with_diagonal(node: Node, matrices: Term, diagonal: Term, *options: Term) -> list[Term] | None:
    if not _has_values(options, 0):
        return None
    rows, columns = matrices.shape[-2], matrices.shape[-1]
    by_row = diagonal.take(rows.arange().pair("Minimum", columns - 1), axis=-1).expand(-1)
    return [_on_diagonal(rows, columns).choose(by_row, matrices)]


@rule("Diag")
def _diagonal_tensor(node: Node, diagonal: Term) -> list[Term]:
    (matrix,) = _diagonal_matrix(node, diagonal.reshape(-1)) or []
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
