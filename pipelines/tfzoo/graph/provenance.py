"""Ties each node that a pass made or changed to the tensors of the source graph."""

from collections import deque
from collections.abc import Callable, Iterable

from tfzoo.graph.graph import Graph
from tfzoo.graph.node import Node, Origin, Tensor


def source_tensors(tensor: Tensor) -> tuple[str, ...]:
    """Returns the names of the source's tensors that this one stands for, or is a step towards."""
    origin = tensor.node.origin
    return origin.sources if origin and (origin.sources or origin.intermediate) else (str(tensor),)


def counterpart(tensor: Tensor) -> str | None:
    """Returns the name of the source's tensor whose value this one should have, if there is one."""
    origin, sources = tensor.node.origin, source_tensors(tensor)
    if origin and origin.intermediate:
        return None
    if str(tensor) in sources:
        return str(tensor)
    return sources[0] if tensor.port == 0 else None


def mark_as_step(node: Node, towards: Tensor) -> None:
    """Records that the node no longer computes its own source tensor, but a part of another."""
    passes = node.origin.passes if node.origin else ()
    node.origin = Origin(source_tensors(towards), passes, intermediate=True)


def trace_edits(graph: Graph, pass_name: str) -> None:
    """Gives an origin to each node that was added or changed since the last call."""
    added, changed, replaced = graph.take_edits()
    for node in changed:
        origin = node.origin or Origin()
        node.origin = origin._replace(passes=(*origin.passes, pass_name))
    untraced = dict.fromkeys(node for node in added if not (node.origin and node.origin.sources))

    def settle(node: Node, sources: Iterable[str], intermediate: bool) -> None:
        node.origin = Origin(tuple(dict.fromkeys(sources)), (pass_name,), intermediate)
        del untraced[node]

    for new, olds in replaced.items():
        sources = [old for old in olds if old.node not in untraced]
        if new.node in untraced and sources:
            names = [name for old in sources for name in source_tensors(old)]
            stands_in = new.port == 0 and all(map(counterpart, sources))
            settle(new.node, names, intermediate=not stands_in)

    def spread(neighbours: Callable[[Node], Iterable[Node]]) -> None:
        pending = deque(untraced)
        while pending:
            node = pending.popleft()
            traced = (other for other in neighbours(node) if other not in untraced)
            if node in untraced and (nearest := next(traced, None)):
                settle(node, source_tensors(nearest.out()), intermediate=True)
                pending.extend(n for n in (*node.parents, *node.readers) if n in untraced)

    spread(lambda node: node.readers)
    # What continues past the source's last tensors belongs to the ones that it starts from.
    spread(lambda node: (*node.parents, *node.readers))
    for node in untraced:  # connected to nothing of the source
        node.origin = Origin((), (pass_name,), intermediate=True)
