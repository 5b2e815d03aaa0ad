"""Replace lookup tables by plain ops, so that the result needs no initialiser and no asset."""

from pathlib import PureWindowsPath

import numpy as np

from tfzoo.errors import TfzooError
from tfzoo.graph import Graph, Node, Tensor, op_kinds
from tfzoo.graph.evaluate import evaluate
from tfzoo.graph.match import skip
from tfzoo.graph.variables import restored_as
from tfzoo.passes.work import Work

_FILLS = ("InitializeTable", "LookupTableImport")
_WHOLE_LINE, _LINE_NUMBER = -2, -1


def apply(work: Work) -> None:
    replaced = []
    for node in work.path():
        kind = node.op.removesuffix("V2")
        if kind not in ("LookupTableFind", "LookupTableSize"):
            continue
        keys, values = _contents(work, skip(node.inputs[0], op_kinds.CARRIERS).node)
        if kind == "LookupTableSize":
            work.graph.become_constant(node, np.array(len(keys), np.int64))
        else:
            _find(work.graph, node, keys, values)
        replaced.append(node)
    work.report("lookup_tables", replaced, False, "their contents built into the graph")


def _contents(work: Work, table: Node) -> tuple[np.ndarray, np.ndarray]:
    for filler in work.graph.consumers(table):
        kind = filler.op.removesuffix("V2")
        if kind == "InitializeTableFromTextFile":
            return _from_file(work, table, filler)
        if kind in _FILLS:
            keys, values = (_value(work, tensor) for tensor in filler.inputs[1:3])
            if keys is not None and values is not None and keys.ndim == 1:
                return keys, values
    raise TfzooError(
        f"The contents of the lookup table {table.name} are neither in the graph nor in the "
        "checkpoint. Feed the lookup's result through model.inputs."
    )


def _value(work: Work, tensor: Tensor) -> np.ndarray | None:
    saved = restored_as(tensor)
    return work.variables.tensor(saved.key) if saved else work.evaluator()(tensor)


def _from_file(work: Work, table: Node, filler: Node) -> tuple[np.ndarray, np.ndarray]:
    """Only a file beside the model is read, whatever path the graph names."""
    named = evaluate(filler.inputs[1])
    name = "" if named is None else PureWindowsPath(named.item().decode(errors="replace")).name
    path = next((path for path in work.source.side_files if path.name == name), None)
    if path is None:
        raise TfzooError(
            f"The lookup table {table.name} is filled from the file {name!r}. "
            f"Put that file in {work.source.folder / 'assets'}."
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
    """Unique over the keys and then the queries numbers a known query by its key's position."""
    _, query, default = node.inputs
    first = np.sort(np.unique(keys, return_index=True)[1])
    keys, values = keys[first], values[first]
    key_type, value_type, int32 = node.attr("Tin"), node.attr("Tout"), np.int32

    def constant(value: object, dtype: object = int32) -> Tensor:
        return graph.constant(f"{node.name}/constant", value, dtype, beside=query)

    def op(kind: str, inputs: list[Tensor], dtype: object, **attrs: object) -> Tensor:
        return graph.add(kind, f"{node.name}/{kind}", inputs, T=dtype, **attrs)

    flat = op("Reshape", [query, constant([-1])], key_type)
    together = op("ConcatV2", [constant(keys, keys.dtype), flat, constant(0)], key_type, N=2)
    numbers = op("Unique", [together], key_type).node.out(1)
    of_queries = op("Slice", [numbers, constant([len(keys)]), constant([-1])], int32, Index=int32)
    rows = op("Minimum", [of_queries, constant(len(keys))], int32)
    shaped = op("Reshape", [rows, op("Shape", [query], key_type)], int32)
    fallback = op("Reshape", [default, constant([1, *values.shape[1:]])], value_type)
    table = op("ConcatV2", [constant(values, values.dtype), fallback, constant(0)], value_type, N=2)
    graph.become(
        node,
        "GatherV2",
        [table, shaped, constant(0)],
        Tparams=value_type,
        Tindices=int32,
        Taxis=int32,
    )
