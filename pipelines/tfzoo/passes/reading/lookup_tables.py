"""Replaces lookup tables by plain ops, so that the result needs no initialiser and no asset."""

from pathlib import PureWindowsPath

import numpy as np

from tfzoo.graph import Graph, Node, Tensor, op_kinds
from tfzoo.graph.builder import Builder
from tfzoo.graph.interpreter import evaluate
from tfzoo.graph.match import skip
from tfzoo.graph.variables import restored_as
from tfzoo.passes.base import Pass, Phase, Report
from tfzoo.passes.draft import Draft
from tfzoo_runtime.errors import TfzooError

_FILLS = ("InitializeTable", "LookupTableImport")
_WHOLE_LINE, _LINE_NUMBER = -2, -1


@Pass.define("lookup_tables", Phase.INFERENCE, exact=True)
def build_in(draft: Draft, report: Report) -> None:
    replaced = []
    for node in draft.path():
        kind = node.op.removesuffix("V2")
        if kind not in ("LookupTableFind", "LookupTableSize"):
            continue
        keys, values = _contents(draft, skip(node.inputs[0], op_kinds.CARRIERS).node)
        if kind == "LookupTableSize":
            draft.graph.become_constant(node, np.array(len(keys), np.int64))
        else:
            _find(draft.graph, node, keys, values)
        replaced.append(node)
    report.fixed(replaced, "their contents built into the graph")


def _contents(draft: Draft, table: Node) -> tuple[np.ndarray, np.ndarray]:
    for filler in draft.graph.consumers(table):
        kind = filler.op.removesuffix("V2")
        if kind == "InitializeTableFromTextFile":
            return _from_file(draft, table, filler)
        if kind in _FILLS:
            keys, values = (_value(draft, tensor) for tensor in filler.inputs[1:3])
            if keys is not None and values is not None and keys.ndim == 1:
                return keys, values
    raise TfzooError(
        f"The contents of the lookup table {table.name} are neither in the graph nor in the "
        "checkpoint. Feed the lookup's result through model.inputs."
    )


def _value(draft: Draft, tensor: Tensor) -> np.ndarray | None:
    saved = restored_as(tensor)
    return draft.variables.tensor(saved.key) if saved else draft.interpreter().constant(tensor)


def _from_file(draft: Draft, table: Node, filler: Node) -> tuple[np.ndarray, np.ndarray]:
    """Returns a table's keys and values, from a file beside the model and from nowhere else."""
    named = evaluate(filler.inputs[1])
    name = "" if named is None else PureWindowsPath(named.item().decode(errors="replace")).name
    path = next((path for path in draft.source.side_files if path.name == name), None)
    if path is None:
        raise TfzooError(
            f"The lookup table {table.name} is filled from the file {name!r}. "
            f"Put that file in {draft.source.folder / 'assets'}."
        )
    lines = path.read_bytes().splitlines()
    size, delimiter = filler.attr("vocab_size", -1), filler.attr("delimiter", "\t").encode()
    lines = lines if size < 0 else lines[:size]

    def column(role: str) -> np.ndarray:
        index, dtype = filler.attr(f"{role}_index"), table.attr(f"{role}_dtype").numpy
        if index == _LINE_NUMBER:
            return np.arange(len(lines), dtype=dtype) + filler.attr("offset", 0)
        cells = [line if index == _WHOLE_LINE else line.split(delimiter)[index] for line in lines]
        return np.array(cells, object) if dtype.kind == "O" else np.array(cells).astype(dtype)

    try:
        return column("key"), column("value")
    except (IndexError, ValueError) as error:
        raise TfzooError(
            f"{path} lacks the columns that the table {table.name} reads. Use the trainer's file."
        ) from error


def _find(graph: Graph, node: Node, keys: np.ndarray, values: np.ndarray) -> None:
    """Rebuilds a lookup with Unique, which numbers a known query by its key's position."""
    _, query, default = node.inputs
    first = np.sort(np.unique(keys, return_index=True)[1])
    keys, values = keys[first], values[first]
    add = Builder(graph, node.name, beside=query)
    together = add.concat([add.constant(keys), add.reshape(query, -1)], 0)
    numbers = add("Unique", together).node.out(1)
    of_queries = add("Slice", numbers, [len(keys)], [-1])
    rows = add("Reshape", add("Minimum", of_queries, len(keys)), add("Shape", query))
    table = add.concat([add.constant(values), add.reshape(default, 1, *values.shape[1:])], 0)
    graph.become_identity(node, add.gather(table, rows))
