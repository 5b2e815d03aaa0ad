"""Tells a model's weights from what only its training saved."""

import re
from collections.abc import Mapping

from tfzoo.analysis.training import OPTIMISER
from tfzoo.graph import Graph, Node, op_kinds
from tfzoo.graph.match import skip, variable_behind
from tfzoo.graph.shapes import recorded_shape
from tfzoo.graph.variables import collection_variables
from tfzoo.passes.draft import Draft
from tfzoo.sources.checkpoint.weights import COUNTERS, SHADOWS, SLOTS, WEIGHTS, Entry

_SLOT = re.compile(
    r"(^|/)(Adam\w*|Nadam\w*|Momentum|RMSProp|Adagrad\w*|Adadelta|Ftrl|NovoGrad|LARS\w*|LAMB\w*|"
    r"adam_[mv]|\.OPTIMIZER_SLOT)(_\d+)?($|/)"
)
_SHADOW = re.compile(r"ExponentialMovingAverage|master[-_]copy|/(EMA|ema|biased)$")
_BOOKKEEPING = re.compile(
    r"power|step|epoch|iter|learning_?rate|(^|/)lr$|loss|decay|^Variable", re.I
)
_STATISTIC = re.compile(r"moving_|running_|pop_|ExponentialMovingAverage$|/EMA$|/(min|max|u)$")
_TAKES_WEIGHTS = (
    op_kinds.CONVOLUTIONS | op_kinds.MATRIX_PRODUCTS | op_kinds.FUSED_BATCH_NORMS | {"BiasAdd"}
)


def roles(entries: Mapping[str, Entry], draft: Draft | None = None) -> dict[str, str]:
    """Returns each saved tensor's role, by its use in the graph or else by its name."""
    found = {name: _by_name(name, entries) for name in entries}
    trainer_scopes = {_top(name) for name, role in found.items() if role in (SLOTS, SHADOWS)}
    trainer_scopes -= {_top(n) for n, role in found.items() if role == WEIGHTS and entries[n].shape}
    for name, entry in entries.items():
        scalar_weight = found[name] == WEIGHTS and not entry.shape
        if scalar_weight and (_BOOKKEEPING.search(name) or _top(name) in trainer_scopes):
            found[name] = COUNTERS
    if draft is not None:
        keyed = {
            draft.variables.plain(node).key: role for node, role in _by_structure(draft).items()
        }
        found.update({key: role for key, role in keyed.items() if key in found})
    return found | {name: entry.role for name, entry in entries.items() if entry.role}


def _top(name: str) -> str:
    return name.partition("/")[0]


def _by_name(name: str, entries: Mapping[str, Entry]) -> str:
    entry = entries[name]
    if not entry.dtype.is_float and not entry.shape:
        return COUNTERS
    parts = name.split("/")
    within = (
        "/".join(parts[start:end])
        for start in range(len(parts))
        for end in range(start + 1, len(parts) + 1)
    )
    # A copy is named after its variable: behind it for a slot, before it for a master copy.
    owners = [other for other in within if other != name and entries.get(other, entry) is not entry]
    copies = any(entries[owner].shape == entry.shape for owner in owners)
    if _SLOT.search(name):
        return SLOTS if entry.shape or copies else COUNTERS
    if copies and _SHADOW.search(name):
        return SHADOWS
    suffixed = any(not name.endswith(owner) for owner in owners)
    return SLOTS if copies and suffixed else WEIGHTS


def _by_structure(draft: Draft) -> dict[Node, str]:
    found = dict.fromkeys(draft.variables.shadows.values(), SHADOWS)
    for node in draft.graph:
        if OPTIMISER.match(node.op) and (trained := variable_behind(node.inputs[0])):
            if not _SHADOW.search(trained.name):
                found[trained] = WEIGHTS
            for tensor in node.inputs[1:]:
                if state := variable_behind(tensor):
                    is_slot = tensor.op in op_kinds.VARIABLES and recorded_shape(
                        tensor
                    ) == recorded_shape(trained.out())
                    found.setdefault(state, SLOTS if is_slot else COUNTERS)
    return found


def constant_weights(graph: Graph) -> list[Node]:
    """Returns a frozen graph's constants that were variables, or that layers take as weights."""
    found: dict[Node, None] = {}
    for node in graph:
        operands = node.inputs[1:] if node.op in _TAKES_WEIGHTS else ()
        if node.op == "Identity" and node.name == f"{node.inputs[0].node.name}/read":
            operands = node.inputs
        elif (
            node.op in ("Gather", "GatherV2")
            and len(recorded_shape(skip(node.inputs[0])) or ()) > 1
        ):
            operands = node.inputs[:1]
        elif node.op in op_kinds.ADDS | {"Mul"} and _follows_layer(node):  # a folded batch norm
            operands = tuple(t for t in node.inputs if len(recorded_shape(skip(t)) or ()) == 1)
        for tensor in operands:
            constant = skip(tensor, op_kinds.CARRIERS)
            if constant.op == "Const" and constant.dtype.is_float:
                found[constant.node] = None
    return list(found)


def _follows_layer(node: Node) -> bool:
    return any(skip(t, op_kinds.IDENTITIES | {"Mul"}).op in _TAKES_WEIGHTS for t in node.inputs)


def frozen_weights(draft: Draft, variables: list[Node]) -> dict[Node, bool]:
    """Returns the frozen graph's weights, and whether each is trainable."""
    graph = draft.graph
    nodes = [node for node in variables if graph.nodes.get(node.name) is node]
    nodes = [node for node in nodes or constant_weights(graph) if node.out().dtype.is_float]
    nodes = [node for node in nodes if not node.controls]
    listed = collection_variables(draft.meta_graph, "trainable_variables")
    if listed:
        return {node: node.name in listed for node in nodes}
    statistics = {
        skip(tensor).node
        for norm in graph.of_op(op_kinds.FUSED_BATCH_NORMS)
        for tensor in norm.inputs[3:]
    }
    return {node: node not in statistics and not _STATISTIC.search(node.name) for node in nodes}
