"""Makes a quantisation-aware training graph compute what its evaluation graph does.

Training measures each range anew, and may begin to quantise only after so many steps.
Evaluation always quantises, with the saved ranges.
"""

from tfzoo.graph import Graph, Node, Tensor, op_kinds
from tfzoo.graph.fake_quant import FAKE_QUANTS
from tfzoo.graph.interpreter import evaluate
from tfzoo.graph.match import Op, matches_at, skip, variable_behind
from tfzoo.graph.shapes import recorded_shape
from tfzoo.passes.base import Pass, Phase, Report
from tfzoo.passes.draft import Draft
from tfzoo.passes.reading.pinned_tensors import is_pinned

_QUANTISERS = {*FAKE_QUANTS, *(f"QuantizeAndDequantizeV{version}" for version in (2, 3, 4))}
_NEUTRAL = {"Add": 0, "AddV2": 0, "Mul": 1}
_CORRECTED = Op(_NEUTRAL, "x", "correction")


@Pass.define("quantisation_delay", Phase.INFERENCE, exact=False)
def end_delay(draft: Draft, report: Report) -> None:
    graph, path = draft.graph, draft.path(controls=True)
    if not any(node.op in _QUANTISERS for node in path):
        return
    for node in filter(_counts_steps, path):
        graph.become_identity(node, node.inputs[0])
    interpreter = draft.interpreter()
    early: dict[Node, bool] = {}
    for merge in (node for node in path if node.op in op_kinds.MERGES):
        if (quantised := _quantised_side(merge)) is not None:
            predicate = skip(quantised.inputs[1])
            chosen = interpreter.scalar(predicate)
            counted = any(n.op in op_kinds.VARIABLES for n in graph.ancestors([predicate]))
            if counted and chosen not in (None, quantised.port) and not is_pinned(predicate.node):
                early[predicate.node] = bool(quantised.port)
    for node, value in early.items():
        graph.become_identity(node, graph.constant(f"{node.name}/ended", value))
    report.fixed(early, "quantised, as the evaluation graph is")
    if early:
        report.note(
            "Training stopped before its quantisation delay ended, so the weights were never "
            "trained with the rounding that the result applies."
        )


@Pass.define("quantisation_ranges", Phase.INFERENCE, exact=False)
def hold_ranges(draft: Draft, report: Report) -> None:
    graph, path = draft.graph, draft.path(controls=True)
    limits = [limit for node in path if node.op in _QUANTISERS for limit in node.inputs[1:3]]
    ranges = {variable for limit in limits for variable in _variables_of(graph, limit)}
    held = [
        node
        for node in path
        if node.op in op_kinds.ASSIGNMENTS and variable_behind(node.inputs[0]) in ranges
    ]
    for node in held:
        graph.become_identity(node, node.inputs[0])
    report.fixed(held, "held at their saved values", name="running_statistics")


@Pass.define("quantisation_corrections", Phase.INFERENCE, exact=True)
def drop_corrections(draft: Draft, report: Report) -> None:
    """Drops what set a folded batch norm's batch statistics against its moving ones."""
    path, interpreter = draft.path(), draft.interpreter()
    if not any(node.op in _QUANTISERS for node in path):
        return
    dropped = []
    for node in path:
        for found in matches_at(node, _CORRECTED):
            shape = recorded_shape(found["x"])
            broadcasts = shape is None or shape != recorded_shape(node.out())
            per_channel = len(recorded_shape(found["correction"]) or ()) == 1
            if broadcasts or not per_channel or variable_behind(found["correction"]):
                continue
            if interpreter.scalar(found["correction"]) == _NEUTRAL[node.op]:
                draft.graph.become_identity(node, found["x"])
                dropped.append(node)
                break
    report.fixed(dropped, "they multiply by one or add zero")


def _counts_steps(node: Node) -> bool:
    adds = node.op in ("AssignAdd", "AssignAddVariableOp")
    return adds and not node.inputs[1].dtype.is_float and evaluate(node.inputs[1]) is not None


def _quantised_side(merge: Node) -> Tensor | None:
    """Returns the Switch port that is taken to quantise, if the Merge chooses whether to."""
    for side, other in (merge.inputs, merge.inputs[::-1]) if len(merge.inputs) == 2 else ():
        quantiser, switch = skip(side, op_kinds.CARRIERS), skip(other)
        if quantiser.op in _QUANTISERS and switch.op in op_kinds.SWITCHES:
            plain = (skip(tensor, op_kinds.CARRIERS) for tensor in (quantiser.inputs[0], other))
            if len(set(plain)) == 1:
                return switch.node.out(1 - switch.port)
    return None


def _variables_of(graph: Graph, limit: Tensor) -> list[Node]:
    """Returns the variables that one end of a range is read from, or assigned to on the way."""
    passing = op_kinds.CARRIERS | op_kinds.RESHAPES | {"Cast", "Neg", "Minimum", "Maximum"}
    nodes = graph.ancestors([limit], controls=False, stop=lambda node: node.op not in passing)
    ends = [node.inputs[0] if node.op in op_kinds.ASSIGNMENTS else node.out() for node in nodes]
    return [variable for end in ends if (variable := variable_behind(end))]
