"""Forget where the trainer placed each node."""

from tfzoo.passes.work import Work


def apply(work: Work) -> None:
    path = work.path(controls=True)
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
    work.report("device_pins", pinned, False, "cleared")
    work.report("colocation", dangling, False, "named nodes that inference does not have")


def forget_shapes(work: Work) -> None:
    """Recorded shapes are stale once a size changes, and current TensorFlow rejects some."""
    for node in work.graph:
        node.attrs.pop("_output_shapes", None)
