"""Puts a checkpoint's weights into a frozen graph, by name.

Freezing leaves each variable's name on its constant. Such constants become variables again, which
are then checked and read like any others.
"""

import math
import re

import numpy as np

from tfzoo.graph import Node, op_kinds, shape_attr
from tfzoo.passes.base import Pass, Phase, Report
from tfzoo.passes.draft import Draft
from tfzoo.records.doubt import Alternative, Doubt
from tfzoo_runtime.errors import TfzooError, listing

_STATISTIC = re.compile(r"(moving|running|pop)_(mean|var)")
_OTHER_GRAPH = "In model.graph, name a .meta, or a graph that was frozen but not optimised."


@Pass.define("new_weights", Phase.READING, exact=False)
def put_in(draft: Draft, report: Report) -> None:
    graph, saved = draft.graph, draft.variables
    saved_together = str(draft.source.graph) == f"{draft.source.weights}.meta"
    if saved_together or not any(entry.dtype.is_float for entry in saved.entries.values()):
        return
    variables = graph.of_op(op_kinds.VARIABLES)
    if variables and not draft.config.graph:
        return
    unclaimed = saved.entries.keys() - {saved.plain(node).key for node in variables}
    constants = [node for node in graph.of_op("Const") if saved.plain(node).key in unclaimed]
    if not variables:
        # One that the checkpoint lacks is then reported, with a scope rule that would find it.
        lacking = [
            n for n in graph.of_op("Const") if _was_variable(draft, n) and n not in constants
        ]
        if lacking and draft.config.graph:
            constants += lacking
        elif obstacle := _obstacle(draft, constants, lacking):
            _give_up(draft, report, obstacle)
            return
        _doubt_folded_statistics(draft, report, constants)
    for node in constants:
        graph.become(node, "VariableV2", dtype=node.out().dtype, shape=shape_attr(node.value_shape))
    report.fixed(constants, "constants of the frozen graph, replaced by the checkpoint's values")


def _was_variable(draft: Draft, constant: Node) -> bool:
    readers = draft.graph.consumers(constant)
    return any(
        reader.name == f"{constant.name}/read" or reader.name.endswith("ReadVariableOp")
        for reader in readers
        if reader.op == "Identity"
    )


def _obstacle(draft: Draft, matched: list[Node], lacking: list[Node]) -> str | None:
    """Returns why the graph would be left with some or all of its old weights."""
    if lacking:
        return f"the checkpoint lacks {listing((node.name for node in lacking), 3)}"
    if not matched:
        return "none of its constants has a name from the checkpoint (see model.scope_map)"
    unused, taken = _unused(draft, matched), set(matched)
    for node in draft.graph.of_op("Const"):
        is_array = math.prod(node.value_shape) > 1 and node.out().dtype not in ("int32", "int64")
        if node in taken or not is_array:
            continue
        alike = [key for key, shape in unused.items() if shape == node.value_shape]
        values = (np.asarray(draft.variables.tensor(key)) for key in alike)
        if alike and not any(np.array_equal(node.value, value) for value in values):
            return f"its constant {node.name} seems to be made from {listing(alike, 2)}"
    return None


def _unused(draft: Draft, matched: list[Node]) -> dict[str, list[int]]:
    """Returns the shape of each saved weight that is neither put in nor a copy of one that is."""
    used = [f"/{draft.variables.plain(node).key}/" for node in matched]
    return {
        key: entry.shape
        for key, entry in draft.variables.entries.items()
        if entry.dtype.is_float and not any(name in f"/{key}/" for name in used)
    }


def _give_up(draft: Draft, report: Report, obstacle: str) -> None:
    """Fails where the user named the graph. One that tfzoo found keeps its own weights."""
    assert draft.source.graph
    text = f"The frozen graph {draft.source.graph.name} cannot take the checkpoint's weights"
    if draft.config.graph:
        raise TfzooError(f"{text}: {obstacle}. {_OTHER_GRAPH}")
    report.ask(
        Doubt.between("checkpoint", f"{text}: {obstacle}.", [_own_weights(draft)], _OTHER_GRAPH)
    )


def _own_weights(draft: Draft) -> Alternative:
    settings = {"checkpoint": draft.source.graph} | (
        {"model.graph": None} if draft.config.graph else {}
    )
    return Alternative.of("the frozen graph with its own weights", settings)


def _doubt_folded_statistics(draft: Draft, report: Report, matched: list[Node]) -> None:
    """A batch norm that was folded into its layer's own constants leaves no other trace."""
    if any(_STATISTIC.search(node.name) for node in matched):
        return
    widths = [node.value_shape[-1:] for node in matched]
    unused = _unused(draft, matched)
    if left := [key for key, shape in unused.items() if _STATISTIC.search(key) and shape in widths]:
        text = (
            f"The frozen graph has no place for {listing(left, 2)}. If it had those batch norms "
            "folded in, the checkpoint's weights would lose them."
        )
        report.ask(Doubt.between("checkpoint", text, [_own_weights(draft)], _OTHER_GRAPH))
