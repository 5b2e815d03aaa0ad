"""Makes an input and an output of each variable in which a model keeps state between calls."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tfzoo.config.model import InputConfig
from tfzoo.graph import Graph, Node, Tensor, op_kinds, shape_attr
from tfzoo.graph.contexts import Contexts
from tfzoo.graph.interpreter import evaluate
from tfzoo.graph.match import variable_behind
from tfzoo.graph.shapes import recorded_shape
from tfzoo.graph.signal import count_layers, history, reached_by_value, value_operands
from tfzoo.graph.statistics import Summaries, reduces_batch
from tfzoo.graph.updates import new_value
from tfzoo.graph.variables import collection_variables
from tfzoo.passes import answers, names
from tfzoo.passes.base import Report
from tfzoo.passes.draft import Draft, reads_data
from tfzoo.records.doubt import Doubt
from tfzoo.records.metadata import State
from tfzoo_runtime.errors import listing

_LEARNING = ("Grad", "Backprop", "Segment")  # parts of the names of ops that sum up a batch


class Advance(NamedTuple):
    """An assignment that moves a variable on, from what one call of the model computes."""

    variable: Node
    value: Tensor | None  # None where it cannot be an output


def find(draft: Draft) -> list[Advance]:
    """Returns the assignments to variables that the model reads, except those that learn."""
    path, dragged_in = draft.path(), set(draft.path(controls=True))
    members, summaries = set(path), Summaries(path, draft.outputs)
    trainable = collection_variables(draft.meta_graph, "trainable_variables")
    found, counters = [], []
    for update in draft.graph.of_op(op_kinds.ASSIGNMENTS):
        variable = variable_behind(update.inputs[0])
        if variable is None or variable not in members:
            continue
        new = _beyond(draft.graph, update.inputs[1], members)
        if new is None:
            continue
        behind = history(update.inputs[1])
        recurs = variable in behind or update.op.startswith(("AssignAdd", "AssignSub"))
        if not any(node.op in op_kinds.SOURCES for node in behind):
            if update in dragged_in and recurs and not variable.out().dtype.is_float:
                counters.append(update)
        elif _averages(summaries, update, new) or _learns(new, behind):
            continue
        elif any(node.op in op_kinds.SOURCES | op_kinds.RANDOM for node in new):
            found += [Advance(variable, None)] if update in dragged_in else []
        elif recurs or not (variable.name in trainable or count_layers(new)):
            found.append(_advance(draft.graph, update))
    # A count of calls, such as a position, matters only beside other state.
    return found + [_advance(draft.graph, update) for update in counters if found]


def _beyond(graph: Graph, value: Tensor, members: set[Node]) -> list[Node] | None:
    """Returns the nodes that the value needs besides the model's, unless it is restored."""
    needed = graph.ancestors([value], controls=False, stop=lambda n: n in members or reads_data(n))
    new = [node for node in needed if node not in members]
    return None if any(node.op in op_kinds.RESTORES for node in new) else new


def _averages(summaries: Summaries, update: Node, new: list[Node]) -> bool:
    """Returns whether all that the update takes from the model are statistics of the batch."""
    taken = [update.inputs[1], *(tensor for node in new for tensor in value_operands(node))]
    data = [tensor for tensor in taken if tensor.node in summaries.signal]
    return bool(data) and all(map(summaries.sums_up_batch, data))


def _learns(new: list[Node], behind: set[Node]) -> bool:
    """Returns whether these nodes sum up a batch, as a gradient or a codebook's update does."""
    fed = reached_by_value((node for node in behind if node.op in op_kinds.SOURCES), behind)
    return any(
        reduces_batch(node)
        or node.op in op_kinds.FUSED_BATCH_NORMS
        or any(part in node.op for part in _LEARNING)
        or (node.op == "MatMul" and all(tensor.node in fed for tensor in node.inputs))
        for node in new
    )


def _advance(graph: Graph, update: Node) -> Advance:
    variable = variable_behind(update.inputs[0])
    assert variable is not None
    inside = Contexts(graph.ancestors([update], stop=reads_data)).running(update)
    return Advance(variable, None if inside else new_value(graph, update))


def carry(draft: Draft, report: Report, advances: Sequence[Advance]) -> Draft:
    """Returns the draft with the state as inputs and outputs. No assignment may be on its path."""
    needed = set(draft.path())
    values: dict[Node, list[Tensor | None]] = {}
    for variable, value in advances:
        if variable in needed:
            values.setdefault(variable, []).append(value)
    if draft.config.state == "frozen":
        report.fixed(values, "every call starts from the saved value", name="state_frozen")
        return draft
    carried: list[Node] = []
    lost = [node.name for node in _scattered_into(draft) if node in needed]
    for variable, (value, *others) in values.items():
        initial = _initial_value(draft, variable)
        if value is None or initial is None or any(other != value for other in others):
            lost.append(variable.name)
        elif _feed(draft.graph, variable, initial, needed):
            draft = _with_state(draft, variable, value, initial)
            carried.append(variable)
        else:
            lost.append(variable.name)
    report.fixed(
        carried, "made an input, with its next value as an output", name="state", exact=True
    )
    if carried:
        report.note(
            f"The model keeps state in {listing(node.name for node in carried)}. tfzoo.load "
            "carries it from call to call; with the files alone, feed each its `/next` output."
        )
    if lost:
        text = f"The source changes {listing(lost)} between calls, which cannot be carried."
        frozen = answers.choosing(
            "model.state", {"frozen": "start every call from the saved values"}
        )
        otherwise = "Or name it in model.inputs, and its new value in model.outputs."
        report.ask(Doubt.between("state", text, frozen, otherwise))
    return draft


def _scattered_into(draft: Draft) -> list[Node]:
    """Returns the variables of which a call of the model rewrites some rows."""
    writes = (node for node in draft.path(controls=True) if "Scatter" in node.op)
    by_reference = (node for node in writes if node.op.startswith(("Scatter", "ResourceScatter")))
    return list(dict.fromkeys(filter(None, (variable_behind(n.inputs[0]) for n in by_reference))))


def _initial_value(draft: Draft, variable: Node) -> np.ndarray | None:
    """Returns the saved value or, for a local variable, what it is initialised with."""
    if (saved := draft.variables.read(variable)) is not None:
        return saved
    assigned = (n.inputs[1] for n in variable.readers if n.op in ("Assign", "AssignVariableOp"))
    return next((value for value in map(evaluate, assigned) if value is not None), None)


def _feed(graph: Graph, variable: Node, initial: np.ndarray, needed: set[Node]) -> bool:
    """Makes the variable a placeholder, unless an op needs its handle. Returns whether it did."""
    users = [n for n in graph if n.inputs and variable_behind(n.inputs[0]) is variable]
    if any(node in needed and node.op.startswith(("Resource", "Variable")) for node in users):
        return False
    dtype = variable.out().dtype
    graph.become(variable, "Placeholder", dtype=dtype, shape=shape_attr(initial.shape))
    for node in users:
        if node.op == "ReadVariableOp" or node.op in op_kinds.ASSIGNMENTS:
            graph.become(node, "Identity", node.inputs[:1], T=dtype)
        elif node.op in op_kinds.CARRIERS and node.attr("T") in ("resource", dtype):
            node.op = node.op.removeprefix("Ref")
            node.set(T=dtype)
    return True


def _with_state(draft: Draft, variable: Node, value: Tensor, initial: np.ndarray) -> Draft:
    output = draft.graph.add("Identity", f"{variable.name}/next", [value], T=value.dtype)
    batch = _new_batch(draft, initial)
    if batch is not None:
        port = InputConfig(str(variable.out()), shape=[batch, *initial.shape[1:]])
        draft = replace(draft, added_inputs=[*draft.added_inputs, port])
        initial = initial[np.arange(abs(batch)) % len(initial)]
    state = State(input=str(variable.out()), output=str(output), initial=initial.tolist())
    metadata = replace(draft.metadata, state=[*draft.metadata.state, state])
    return replace(draft, outputs=[*draft.outputs, output], metadata=metadata)


def _new_batch(draft: Draft, initial: np.ndarray) -> int | None:
    """Returns the configured batch size, where it replaces one that the state has too."""
    for port in draft.wanted_inputs:
        tensor = names.find(draft, port.tensor)
        old = (recorded_shape(tensor) or [])[:1] if tensor else []
        if port.shape and old and old == list(initial.shape[:1]) and port.shape[0] != old[0]:
            return port.shape[0]
    return None
