"""Which tensors carry the model's data, and how far into the model they lie."""

from collections.abc import Iterable

from tfzoo.graph import op_kinds
from tfzoo.graph.contexts import is_loop_merge
from tfzoo.graph.match import skip
from tfzoo.graph.node import Node, Tensor
from tfzoo.graph.walk import reachable


def value_operands(node: Node) -> tuple[Tensor, ...]:
    """Returns the inputs whose values, and not just whose shapes, go into the node's result."""
    if node.op in op_kinds.SHAPE_READERS or node.op in op_kinds.READERS:
        return ()
    return node.inputs[:1] if node.op in op_kinds.SWITCHES else node.inputs


def reached_by_value(roots: Iterable[Node], members: set[Node]) -> set[Node]:
    """Returns the roots, and those of the members whose values depend on theirs."""

    def readers(node: Node) -> Iterable[Node]:
        within = (reader for reader in node.readers if reader in members)
        return (r for r in within if any(operand.node is node for operand in value_operands(r)))

    return set(reachable(roots, readers))


def history(tensor: Tensor, *, one_iteration: bool = False) -> set[Node]:
    """Returns the nodes whose values go into the tensor, optionally within one iteration."""

    def producers(node: Node) -> list[Node]:
        ends = one_iteration and is_loop_merge(node)
        return [] if ends else [operand.node for operand in value_operands(node)]

    return set(reachable([tensor.node], producers))


def count_layers(nodes: Iterable[Node]) -> int:
    return sum(node.op in op_kinds.LAYERS for node in nodes)


def builds_on(later: Tensor, earlier: Tensor) -> bool:
    """Returns whether `later` is made from `earlier`, and has passed through further layers."""
    start = skip(earlier, op_kinds.CARRIERS)
    whole = skip(start, op_kinds.CARRIERS | op_kinds.SLICES)
    if is_loop_merge(whole.node):  # a cell and its wrapper each slice the state for themselves
        start = whole
    behind = history(later, one_iteration=True)
    return start.node in behind and count_layers(behind - history(start, one_iteration=True)) > 0


def is_made_from(later: Tensor, earlier: Tensor) -> bool:
    return skip(earlier, op_kinds.CARRIERS).node in history(later, one_iteration=True)


def models_own(first: Tensor | None, second: Tensor | None) -> int | None:
    """Returns which of two alternatives, 0 or 1, is the model's own value, if that is clear.

    It is the one that has passed through more layers, as a prediction has and a label has not.
    Failing that, it is data rather than a filler, and the original rather than an altered copy.
    None stands for a constant.
    """
    ranks = [_rank(first), _rank(second)]
    if ranks[0] != ranks[1]:
        return int(ranks[1] > ranks[0])
    if first is None or second is None:
        return None
    altered = [is_made_from(first, second), is_made_from(second, first)]
    return altered.index(False) if sum(altered) == 1 else None


def are_strangers(own: Tensor, other: Tensor) -> bool:
    """Returns whether the other tensor also comes from layers, and from inputs that `own` lacks."""
    behind = history(other)
    inputs = {node for node in behind if node.op in op_kinds.SOURCES}
    return count_layers(behind) > 0 and not inputs <= history(own)


def _rank(tensor: Tensor | None) -> tuple[int, int, bool, bool]:
    nodes = history(tensor, one_iteration=True) if tensor else set()
    ops = {node.op for node in nodes}
    fed = not ops.isdisjoint(op_kinds.SOURCES) or any(map(is_loop_merge, nodes))
    # In a loop, a prediction has passed through its layers in the iteration before.
    in_all_iterations = count_layers(history(tensor)) if tensor else 0
    return in_all_iterations, count_layers(nodes), fed, not ops.isdisjoint(op_kinds.VARIABLES)
