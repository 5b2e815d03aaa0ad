"""Forgets where the trainer placed each node."""

from tfzoo.graph.shapes import forget_recorded_shapes
from tfzoo.passes.base import Pass, Phase, Report
from tfzoo.passes.draft import Draft


@Pass.define("placement", Phase.INFERENCE, exact=True)
def clear(draft: Draft, report: Report) -> None:
    path = draft.path(controls=True)
    members = {node.name for node in path}
    pinned = [node for node in path if node.device]
    dangling = [
        node
        for node in path
        if any(group.removeprefix("loc:@") not in members for group in node.attr("_class") or ())
    ]
    for node in path:
        node.device = ""
        node.attrs.pop("_class", None)
    report.fixed(pinned, "cleared", name="device_pins")
    report.fixed(dangling, "named nodes that inference does not have", name="colocation")


@Pass.define("recorded_shapes", Phase.FREEZING, exact=True)
def forget_shapes(draft: Draft, report: Report) -> None:
    """Drops the recorded shapes, which go stale as sizes change, and fail some imports."""
    for node in draft.graph:
        forget_recorded_shapes(node)
