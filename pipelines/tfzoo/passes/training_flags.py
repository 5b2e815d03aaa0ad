"""Pins training flags, keep and drop rates and noise levels to what inference needs.

Names tell nothing (`Placeholder_2`), and a rate may be a keep or a drop rate. So each candidate is
tried with both values, and the one that leaves less training behaviour in the graph wins.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tfzoo.errors import TfzooError
from tfzoo.graph import Node, Tensor, op_kinds
from tfzoo.graph.interpreter import Interpreter
from tfzoo.graph.match import skip
from tfzoo.graph.randomness import as_mask, as_noise
from tfzoo.graph.shapes import recorded_shape
from tfzoo.graph.statistics import batch_statistics, never_updated
from tfzoo.passes import dead_branches
from tfzoo.passes.base import Pass, Phase, Report
from tfzoo.passes.draft import Draft, reads_data
from tfzoo.passes.pinned_tensors import is_pinned, pin

_MOST_RATES = 32  # in one placeholder, one for each layer


@dataclass(frozen=True)
class Flag:
    """A tensor that switches training behaviour, with its value for either mode."""

    node: Node
    role: str
    inference: Any
    training: Any
    statistics: list[Node]  # the moving statistics that only inference reads


@dataclass(frozen=True)
class _Trial:
    """What is left of the graph with one value of a flag."""

    training_nodes: int
    batch_norms: int
    layers: int
    variables: set[str]


@Pass.define("training_flags", Phase.INFERENCE, exact=False)
def pin_flags(draft: Draft, report: Report) -> Draft:
    fed = {draft.graph[port.placeholder] for port in draft.inputs}
    pinned, described = [], []
    for flag in find(draft, draft.outputs):
        if flag.node in fed:
            report.declined(flag.node, "model.inputs names it")
        elif is_pinned(flag.node):
            draft = _follow_the_user(draft, report, flag)
        else:
            value = value_for_inference(draft, flag)
            described.append(f"{flag.node.out()} = {value} ({flag.role})")
            pinned.append(pin(draft.graph, flag.node.out(), value))
    report.fixed(pinned, ", ".join(described))
    if described:
        report.chose(f"Pinned {', '.join(described)}.")
    return draft


def value_for_inference(draft: Draft, flag: Flag) -> Any:
    """Returns the flag's value, which is that of training where batch statistics are to stay."""
    wanted = draft.config.batch_norm
    keeps_batch = wanted == "batch" or (wanted == "auto" and _untrained(draft, flag))
    return flag.training if flag.statistics and keeps_batch else flag.inference


def _untrained(draft: Draft, flag: Flag) -> bool:
    values = map(draft.variables.read, flag.statistics)
    return bool(flag.statistics) and all(map(never_updated, values))


def _follow_the_user(draft: Draft, report: Report, flag: Flag) -> Draft:
    """Returns the draft with `batch_norm: auto` settled by a flag that is pinned to training."""
    if flag.node.value.flat[0] == flag.training:
        if flag.statistics and draft.config.batch_norm == "auto":
            return replace(draft, config=replace(draft.config, batch_norm="batch"))
    elif _untrained(draft, flag):
        report.note(
            f"{flag.node.out()} selects moving statistics that were never updated. "
            f"The model may be meant to run with it {flag.training}."
        )
    return draft


def find(draft: Draft, outputs: Sequence[Tensor]) -> list[Flag]:
    """Returns the flags and rates on which these outputs depend."""
    # A flag that chooses between two constants reaches them by control inputs alone.
    path = draft.graph.ancestors(outputs, stop=reads_data)
    if not any(node.op in op_kinds.RANDOM | op_kinds.SWITCHES | op_kinds.SELECTS for node in path):
        return []
    members = set(path)
    flags = []
    for node in path:
        for off, on in _values_to_try(draft, node, members):
            low, high = (_try(draft, outputs, node, value) for value in (off, on))
            if low is None or high is None or low.training_nodes == high.training_nodes:
                continue
            if low.training_nodes > high.training_nodes:
                low, high, off, on = high, low, on, off
            if low.layers < high.layers and not isinstance(off, bool):
                continue  # a length or a count, which switches off layers as well
            moving = low.variables - high.variables if low.batch_norms < high.batch_norms else ()
            statistics = [draft.graph[name] for name in sorted(moving)]
            flags.append(Flag(node, _role(off), off, on, statistics))
            break
    return flags


def _role(inference: Any) -> str:
    if isinstance(inference, float):
        return "keep probability" if inference else "drop rate or noise level"
    return "training flag"


def _values_to_try(draft: Draft, node: Node, path: set[Node]) -> list[tuple[Any, Any]]:
    tensor = node.out()
    if node.op in op_kinds.VARIABLES or is_pinned(node):
        return [(False, True)] if tensor.dtype == "bool" and not recorded_shape(tensor) else []
    shape = recorded_shape(tensor) or []
    if node.op not in op_kinds.PLACEHOLDERS or len(shape) > 1:
        return []
    if shape and not (0 < shape[0] <= _MOST_RATES):
        return []
    readers = [reader for reader in draft.graph.consumers(node) if reader in path]
    if any(reader.op in op_kinds.SHAPE_READERS for reader in readers):
        return []
    if tensor.dtype == "string":
        modes = [t.node.value.flat[0] for r in readers for t in r.inputs if t.op == "Const"]
        named = [mode.decode(errors="replace") for mode in modes if isinstance(mode, bytes)]
        return [("", mode) for mode in dict.fromkeys(named)]
    if tensor.dtype == "bool":
        return [(False, True)]
    return [(0.0, 1.0)] if tensor.dtype.is_float else [(0, 1)]


def _try(draft: Draft, outputs: Sequence[Tensor], flag: Node, value: Any) -> _Trial | None:
    graph = draft.graph.copy(outputs)
    copies = [graph.tensor(str(output)) for output in outputs]

    def read(variable: Node) -> np.ndarray | None:
        return draft.variables.read(draft.graph[variable.name])

    try:
        pin(graph, graph[flag.name].out(), value)
        dead_branches.fold(graph, copies, read)
    except TfzooError:
        return None
    path = graph.ancestors(copies, controls=False, stop=reads_data)
    batch_norms = len(batch_statistics(graph, path))
    updates = sum(n.op in op_kinds.ASSIGNMENTS for n in graph.ancestors(copies, stop=reads_data))
    random_nodes = _active_randomness(path, Interpreter(read_variable=read))
    return _Trial(
        training_nodes=batch_norms + updates + random_nodes,
        batch_norms=batch_norms,
        layers=sum(node.op in op_kinds.CONVOLUTIONS | op_kinds.MATRIX_PRODUCTS for node in path),
        variables={node.name for node in path if node.op in op_kinds.VARIABLES},
    )


def _active_randomness(path: list[Node], interpreter: Interpreter) -> int:
    active = {node for node in path if node.op in op_kinds.RANDOM}
    for node in path if active else ():
        if node.op in ("Floor", "Less", "LessEqual", "Greater", "GreaterEqual"):
            if (mask := as_mask(node.out(), interpreter)) and mask.keep == 1:
                active.discard(mask.source)
        elif node.op == "Mul" and any(skip(t).op in op_kinds.RANDOM for t in node.inputs):
            noise = as_noise(node.out(), interpreter)
            if noise and noise.scale == 0:
                active.discard(noise.source)
    return len(active)
