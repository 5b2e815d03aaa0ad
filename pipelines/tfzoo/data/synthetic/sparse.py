"""Synthesises sparse tensors, which a graph takes as three inputs that have to agree."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from tfzoo.graph import Graph, Node, Tensor, op_kinds
from tfzoo.graph.interpreter import evaluate
from tfzoo.graph.signatures import signature_of
from tfzoo_runtime.ports import Input

_OPEN_EXTENT = 8
_ENTRIES_PER_ROW = 2
_KEEPS_ENTRIES = (
    op_kinds.CARRIERS
    | op_kinds.RESHAPES
    | op_kinds.DIVISIONS
    | op_kinds.named("Cast Gather GatherV2 Mul StridedSlice Unique")
)


class Sparse(NamedTuple):
    """The inputs that make up one sparse tensor. Its graph may not read the last two."""

    indices: Input
    values: Input | None
    shape: Input | None
    extents: list[int]  # the dense shape, as far as the graph tells; -1 is open


def sparse_inputs(graph: Graph, inputs: Sequence[Input]) -> list[Sparse]:
    """Returns the sparse tensors whose indices are among these inputs."""
    fed = {graph[port.placeholder]: port for port in inputs}
    found: dict[str, Sparse] = {}
    for node in graph:
        for operands in _sparse_operands(node):
            indices, values, shape = (
                source_of(operands.get(role), fed) for role in ("indices", "values", "shape")
            )
            if indices is None or indices.dtype != "int64" or len(indices.shape or "ij") != 2:
                continue
            new = Sparse(indices, values, shape, _extents(node, operands, indices, shape))
            old = found.get(indices.tensor, new)
            extents = [max(pair) for pair in zip(old.extents, new.extents, strict=False)]
            found[indices.tensor] = Sparse(
                indices, old.values or values, old.shape or shape, extents
            )
    return list(found.values())


def synthetic_sparse(
    sparse: Sparse, rng: np.random.Generator
) -> tuple[dict[str, np.ndarray], list[int]]:
    """Returns the inputs of distinct indices in order and of the dense shape, and that shape."""
    highest = sparse.indices.range[1] if sparse.indices.range else _OPEN_EXTENT - 1
    extents = [size if size > 0 else int(highest) + 1 for size in sparse.extents]
    rows, row_size = extents[0], math.prod(extents[1:])
    ports = [port for port in (sparse.indices, sparse.values) if port and port.shape]
    count = max((port.shape[0] for port in ports if port.shape), default=-1)
    if count < 0:
        count = rows * min(_ENTRIES_PER_ROW, row_size)
    per_row = [count // rows + (row < count % rows) for row in range(rows)]
    places = [
        row * row_size + np.sort(rng.choice(row_size, entries, replace=entries > row_size))
        for row, entries in enumerate(per_row)
    ]
    arrays = {sparse.indices.tensor: np.stack(np.unravel_index(np.concatenate(places), extents), 1)}
    if sparse.shape is not None:
        arrays[sparse.shape.tensor] = np.array(extents)
    return arrays, extents


def _sparse_operands(node: Node) -> Iterator[dict[str, Tensor]]:
    """Yields each sparse operand's parts by role, which the names in the op's signature tell."""
    signature = signature_of(node.op)
    if signature is None or not node.op.startswith(("Sparse", "Segment")):
        return
    names = [name for name, _ in signature.tensors(signature.inputs, node.attrs)]
    if "segment_ids" in names:  # an embedding lookup, whose own `indices` are the values
        named = dict(zip(names, node.inputs, strict=True))
        yield {"indices": named["segment_ids"], "values": named.get("indices", named["data"])}
        return
    by_operand: dict[str, dict[str, Tensor]] = {}
    for name, tensor in zip(names, node.inputs, strict=False):
        prefix, _, role = name.rpartition("_")
        if role in ("indices", "values", "shape") and prefix not in ("new", "reduction"):
            by_operand.setdefault(prefix if prefix in ("a", "b") else "", {})[role] = tensor
    yield from by_operand.values()


def source_of(tensor: Tensor | None, fed: Mapping[Node, Input]) -> Input | None:
    """Returns the input whose entries the tensor holds, if there is one."""
    while tensor is not None and tensor.node not in fed:
        if tensor.op in ("IdentityN", "SparseFillEmptyRows", "SparseReorder"):
            tensor = tensor.inputs[tensor.port]
        else:
            tensor = tensor.inputs[0] if tensor.op in _KEEPS_ENTRIES else None
    return None if tensor is None else fed[tensor.node]


def _extents(
    node: Node, operands: Mapping[str, Tensor], indices: Input, shape: Input | None
) -> list[int]:
    if "shape" in operands and (known := evaluate(operands["shape"])) is not None:
        return list(known.ravel().tolist())
    ranks = [(indices.shape or [-1])[-1], (shape.shape or [-1])[0] if shape else -1]
    filled = int(shape.fill) if shape and shape.fill is not None else -1
    extents = [filled] * (max(ranks) if max(ranks) > 0 else 2)
    if node.op == "SparseTensorDenseMatMul" and (dense := evaluate(node.inputs[3])) is not None:
        inner = dense.shape[1 if node.attr("adjoint_b") else 0]
        extents[0 if node.attr("adjoint_a") else 1] = inner
    return extents
