"""A placeholder with a default that nobody feeds is its default."""

from tfzoo.passes.work import Work


def apply(work: Work) -> None:
    evaluator = work.evaluator()
    settled = []
    for node in work.path(controls=True):
        if node.op != "PlaceholderWithDefault":
            continue
        shape = node.attr("shape") or []
        # An image with zeros as its default is still meant to be fed.
        if len(shape) < 2 and evaluator(node.inputs[0]) is not None:
            work.graph.become_identity(node, node.inputs[0])
            settled.append(node)
    work.report("placeholder_defaults", settled, False, "left at their default values")
