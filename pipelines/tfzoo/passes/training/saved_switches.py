"""Doubts the saved value of a variable that is a switch, as a script may set it anew."""

from tfzoo.graph import Node, op_kinds
from tfzoo.graph.randomness import signal_of
from tfzoo.graph.shapes import recorded_shape
from tfzoo.graph.signal import history, reached_by_value
from tfzoo.passes import answers
from tfzoo.passes.base import Pass, Phase, Report
from tfzoo.passes.draft import Draft
from tfzoo.records.doubt import Doubt

_SET_FROM = op_kinds.PLACEHOLDERS | op_kinds.RANDOM


@Pass.define("saved_switches", Phase.INFERENCE, exact=True)
def doubt_values(draft: Draft, report: Report) -> None:
    path = draft.path(controls=True)
    scalars = [n for n in path if n.op in op_kinds.VARIABLES and not recorded_shape(n.out())]
    switches = [n for n in scalars if n.out().dtype == "bool" or _is_gate(draft, n, path)]
    for switch in switches:
        saved = draft.variables.read(switch)
        if saved is None or saved.size != 1:  # freezing reports a value that is missing
            continue
        value = saved.item()
        text = (
            f"The switch {switch.name} was saved as {value}. It does not look like a training "
            "flag, but its authors may set it before inference."
        )
        alternatives = [
            answers.pinning(draft, "the saved value", {switch.out(): value}),
            answers.pinning(draft, "the other value", {switch.out(): type(value)(not value)}),
        ]
        report.ask(Doubt.between("flag", text, alternatives))


def _is_gate(draft: Draft, variable: Node, path: list[Node]) -> bool:
    """Returns whether it is a 0 or a 1 that is set from outside the model, and is no rate."""
    value = draft.variables.read(variable)
    if value is None or value.size != 1 or value.item() not in (0, 1):
        return False
    members = set(path)
    writers = [n for n in variable.readers if n.op in ("Assign", "AssignVariableOp")]
    origins = [history(writer.inputs[1]) for writer in writers]
    # A saver's file name is a placeholder too.
    unsaved = (nodes for nodes in origins if not any(n.op in op_kinds.RESTORES for n in nodes))
    from_outside = (nodes for nodes in unsaved if nodes.isdisjoint(members))
    if not any(node.op in _SET_FROM for nodes in from_outside for node in nodes):
        return False
    settings = members - signal_of(path)
    random = reached_by_value((node for node in path if node.op in op_kinds.RANDOM), settings)
    return random.isdisjoint(reached_by_value([variable], settings))
