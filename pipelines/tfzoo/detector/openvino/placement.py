"""Keeps box arithmetic on the host, where it is cheap and in float32."""

from collections.abc import Collection, Iterable

from tfzoo.graph.openvino import (
    CONVOLUTIONS,
    Model,
    Node,
    is_constant,
    keep_on_host,
    kind,
    producers,
    users,
    wants_host,
)


def keep_boxes_on_host(model: Model, suppressed: Collection[Node]) -> None:
    """The device keeps the layers, and what links two of them directly.

    `suppressed` are the parameters that stand for the results of suppression.

    Crops of the proposals stay on the host up to the first layer that reads them, so that only
    the pooled crops cross.
    """
    nodes = [n for n in model.get_ordered_ops() if kind(n) not in ("Constant", "Result")]
    host = set(suppressed)
    later_layers: set[Node] = set()
    for node in nodes:
        from_host, from_later = (not s.isdisjoint(producers(node)) for s in (host, later_layers))
        # A block's branch without layers, such as a pool or a shortcut, joins the others here.
        joins = from_later and node.output(0).get_partial_shape().rank == 4
        if from_host and not _is_layer(node) and not joins:
            host.add(node)
        elif from_host or from_later:
            later_layers.add(node)
    before_layer: set[Node] = set()
    for node in reversed(nodes):
        if _is_layer(node) or (node not in host and not before_layer.isdisjoint(users(node))):
            before_layer.add(node)
    for node in nodes:
        if node not in before_layer and not _is_bias(node) and kind(node) != "Parameter":
            keep_on_host(node)


def keep_followers_on_host(sources: Iterable[Node]) -> None:
    """Marks all that follows these nodes for the host."""
    pending = [user for source in sources for user in users(source)]
    while pending:
        node = pending.pop()
        if not wants_host(node):
            pending += users(keep_on_host(node))


def _is_layer(node: Node) -> bool:
    weighted = kind(node) in CONVOLUTIONS or kind(node) == "MatMul"
    return weighted and is_constant(node.input_value(1))


def _is_bias(node: Node) -> bool:
    return kind(node) == "Add" and any(map(_is_layer, producers(node)))
