"""Pin training flags, keep and drop rates and noise levels to what inference needs.

Names tell nothing (`Placeholder_2`), and a rate may be a keep or a drop rate. So each candidate is
tried with both values, and the one that leaves less training behaviour in the graph wins.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tfzoo.errors import TfzooError
from tfzoo.graph import Graph, Node, Tensor, op_kinds
from tfzoo.graph.evaluate import Evaluator
from tfzoo.graph.match import skip
from tfzoo.graph.randomness import as_mask, as_noise
from tfzoo.graph.statistics import batch_statistics, never_updated
from tfzoo.passes import dead_branches
from tfzoo.passes.pinned_tensors import pin
from tfzoo.passes.work import Work, reads_data

_MOST_RATES = 32  # in one placeholder, one for each layer


@dataclass(frozen=True)
class Flag:
    node: Node
    role: str
    inference: Any
    training: Any
    statistics: list[Node]  # the moving statistics that only inference reads


@dataclass(frozen=True)
class _Trial:
    training_nodes: int
    batch_norms: int
    layers: int
    variables: set[str]


def apply(work: Work) -> None:
    fed = {cut.placeholder for cut in work.cuts}
    pinned, told = [], []
    for flag in find(work, work.outputs):
        if flag.node in fed:
            continue
        if flag.node in work.pinned:
            _follow_the_user(work, flag)
            continue
        value = value_for_inference(work, flag)
        told.append(f"{flag.node.out()} = {value} ({flag.role})")
        pinned.append(pin(work.graph, flag.node.out(), value))
    work.report("training_flags", pinned, True, ", ".join(told))
    if told:
        work.notes.append(f"Pinned {', '.join(told)}.")


def value_for_inference(work: Work, flag: Flag) -> Any:
    """Where batch statistics are to stay, so does training mode. Dropout goes either way."""
    wanted = work.config.batch_norm
    keeps_batch = wanted == "batch" or (wanted == "auto" and _untrained(work, flag))
    return flag.training if flag.statistics and keeps_batch else flag.inference


def _untrained(work: Work, flag: Flag) -> bool:
    values = map(work.variables.read, flag.statistics)
    return bool(flag.statistics) and all(map(never_updated, values))


def _follow_the_user(work: Work, flag: Flag) -> None:
    if flag.node.value.flat[0] == flag.training:
        if flag.statistics and work.config.batch_norm == "auto":
            work.config = replace(work.config, batch_norm="batch")
    elif _untrained(work, flag):
        work.notes.append(
            f"{flag.node.out()} selects moving statistics that were never updated. "
            f"The model may be meant to run with it {flag.training}."
        )


def find(work: Work, outputs: Sequence[Tensor]) -> list[Flag]:
    # A flag that chooses between two constants reaches them by control inputs alone.
    path = work.graph.ancestors(outputs, stop=reads_data)
    if not any(node.op in op_kinds.RANDOM | op_kinds.SWITCHES | op_kinds.SELECTS for node in path):
        return []
    members = set(path)
    flags = []
    for node in path:
        for off, on in _values_to_try(work, node, members):
            low, high = (_try(work, outputs, node, value) for value in (off, on))
            if low is None or high is None or low.training_nodes == high.training_nodes:
                continue
            if low.training_nodes > high.training_nodes:
                low, high, off, on = high, low, on, off
            if low.layers < high.layers and not isinstance(off, bool):
                continue  # a length or a count, which switches off layers as well
            moving = low.variables - high.variables if low.batch_norms < high.batch_norms else ()
            statistics = [work.graph[name] for name in sorted(moving)]
            flags.append(Flag(node, _role(off), off, on, statistics))
            break
    return flags


def _role(inference: Any) -> str:
    if isinstance(inference, float):
        return "keep probability" if inference else "drop rate or noise level"
    return "training flag"


def _values_to_try(work: Work, node: Node, path: set[Node]) -> list[tuple[Any, Any]]:
    tensor = node.out()
    if node.op in op_kinds.VARIABLES or node in work.pinned:
        return [(False, True)] if tensor.dtype == "bool" and not tensor.shape else []
    shape = tensor.shape or []
    if node.op not in op_kinds.PLACEHOLDERS or len(shape) > 1:
        return []
    if shape and not (0 < shape[0] <= _MOST_RATES):
        return []
    readers = [reader for reader in work.graph.consumers(node) if reader in path]
    if any(reader.op in op_kinds.SHAPE_READERS for reader in readers):
        return []
    if tensor.dtype == "string":
        modes = [t.node.value.flat[0] for r in readers for t in r.inputs if t.op == "Const"]
        named = [mode.decode(errors="replace") for mode in modes if isinstance(mode, bytes)]
        return [("", mode) for mode in dict.fromkeys(named)]
    if tensor.dtype == "bool":
        return [(False, True)]
    return [(0.0, 1.0)] if tensor.dtype.is_float else [(0, 1)]


def _try(work: Work, outputs: Sequence[Tensor], flag: Node, value: Any) -> _Trial | None:
    graph = work.graph.copy(outputs)
    ends = [graph.tensor(str(output)) for output in outputs]

    def read(variable: Node) -> np.ndarray | None:
        return work.variables.read(work.graph[variable.name])

    try:
        pin(graph, graph[flag.name].out(), value)
        dead_branches.fold(graph, ends, read)
    except TfzooError:
        return None
    path = graph.ancestors(ends, controls=False, stop=reads_data)
    batch_norms = len(batch_statistics(graph, path))
    updates = sum(n.op in op_kinds.ASSIGNMENTS for n in graph.ancestors(ends, stop=reads_data))
    return _Trial(
        training_nodes=batch_norms
        + updates
        + _active_randomness(graph, path, Evaluator(None, read)),
        batch_norms=batch_norms,
        layers=sum(node.op in op_kinds.CONVOLUTIONS | op_kinds.MATRIX_PRODUCTS for node in path),
        variables={node.name for node in path if node.op in op_kinds.VARIABLES},
    )


def _active_randomness(graph: Graph, path: list[Node], evaluator: Evaluator) -> int:
    active = {node for node in path if node.op in op_kinds.RANDOM}
    for node in path if active else ():
        if node.op in ("Floor", "Less", "LessEqual", "Greater", "GreaterEqual"):
            if (mask := as_mask(node.out(), evaluator)) and mask.keep == 1:
                active.discard(mask.source)
        elif node.op == "Mul" and any(skip(t).op in op_kinds.RANDOM for t in node.inputs):
            noise = as_noise(node.out(), evaluator)
            if noise and noise.scale == 0:
                active.discard(noise.source)
    return len(active)
