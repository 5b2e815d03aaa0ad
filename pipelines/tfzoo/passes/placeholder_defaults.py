"""A placeholder with a default that nobody feeds is its default."""

from tfzoo.passes.base import Pass, Phase, Report
from tfzoo.passes.draft import Draft


@Pass.define("placeholder_defaults", Phase.INFERENCE, exact=True)
def use_defaults(draft: Draft, report: Report) -> None:
    interpreter = draft.interpreter()
    settled = []
    for node in draft.path(controls=True):
        if node.op != "PlaceholderWithDefault":
            continue
        shape = node.attr("shape") or []
        if len(shape) >= 2:
            report.declined(node, "a batch or an image is meant to be fed, whatever its default")
        elif interpreter.constant(node.inputs[0]) is None:
            report.declined(node, "its default is not constant")
        else:
            draft.graph.become_identity(node, node.inputs[0])
            settled.append(node)
    report.fixed(settled, "left at their default values")
