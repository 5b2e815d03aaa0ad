"""Synthesises the inputs that divide a ragged tensor into rows, which have to agree."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from tfzoo.data.synthetic.errors import NoSample
from tfzoo.data.synthetic.sizes import Shapes
from tfzoo.data.synthetic.sparse import source_of
from tfzoo.graph import Graph, Node, Tensor
from tfzoo.graph.interpreter import evaluate
from tfzoo_runtime.ports import Input

_OPEN_ROWS = 3


class Ragged(NamedTuple):
    """The inputs that make up one ragged tensor."""

    partitions: list[Input]  # outermost first
    values: Input
    has_row_ids: bool  # its partitions name each entry's row, and not where each row begins
    rows: int | None  # as far as a constant tells


def ragged_inputs(graph: Graph, inputs: Sequence[Input]) -> Iterator[Ragged]:
    """Yields the ragged tensors whose partitions and values all come from these inputs."""
    fed = {graph[port.placeholder]: port for port in inputs}
    seen: set[str] = set()
    for node in graph:
        values, nested, count = _operands(node)
        partitions = [port for each in nested if (port := source_of(each, fed))]
        if not nested or len(partitions) < len(nested) or partitions[0].tensor in seen:
            continue
        # The values may have been through layers, which keep their number.
        behind = (fed[each] for each in graph.ancestors([values], controls=False) if each in fed)
        if flat := next((port for port in behind if port.shape and port not in partitions), None):
            seen.add(partitions[0].tensor)
            rows = evaluate(count) if count else None
            yield Ragged(partitions, flat, bool(count), None if rows is None else int(rows))


def synthetic_ragged(
    ragged: Ragged, rng: np.random.Generator
) -> tuple[dict[str, np.ndarray], Shapes, int]:
    """Returns the partitions, the shape that the values need, and the number of rows."""
    lengths = [(port.shape or [-1])[0] for port in (*ragged.partitions, ragged.values)]
    if ragged.has_row_ids:
        counts = [ragged.rows or -1, *lengths[:-1]]
    else:
        counts = [*(length - 1 for length in lengths[:-1]), lengths[-1]]
    if 0 in counts[:-1]:
        raise NoSample(f"{ragged.partitions[0].tensor} is too short to hold a row.")
    counts = [n if n >= 0 else _OPEN_ROWS * 2**level for level, n in enumerate(counts)]
    arrays = {}
    for port, rows, entries in zip(ragged.partitions, counts, counts[1:], strict=False):
        ids = np.sort(rng.integers(0, rows, entries))
        arrays[port.tensor] = ids if ragged.has_row_ids else ids.searchsorted(np.arange(rows + 1))
    return arrays, {ragged.values.tensor: [counts[-1], *(ragged.values.shape or ())[1:]]}, counts[0]


def _operands(node: Node) -> tuple[Tensor, Sequence[Tensor], Tensor | None]:
    """Returns a ragged operand's values, its partitions, and beside row ids the count of rows."""
    inputs = node.inputs
    if node.op == "RaggedTensorToTensor":
        if node.attr("row_partition_types")[0] == "FIRST_DIM_SIZE":
            return inputs[1], inputs[4:], inputs[3]
        return inputs[1], inputs[3:], None
    if node.op == "RaggedGather":
        return inputs[-2], inputs[:-2], None
    if node.op in ("RaggedTensorToSparse", "RaggedTensorToVariant"):
        return inputs[-1], inputs[:-1], None
    return node.out(), (), None
