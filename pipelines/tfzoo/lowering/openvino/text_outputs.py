"""Makes a graph compute numbers in place of strings, which `tfzoo.load` then turns into strings."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tfzoo.graph import DType, Graph, Node, Tensor, op_kinds
from tfzoo.lowering.ops.texts import prints_integers
from tfzoo.passes.frozen import FrozenModel

_TEXT, _NUMBER = DType("string"), DType("int32")
# These only move strings about, or measure their tensor.
_MOVES = (
    op_kinds.IDENTITIES
    | op_kinds.RESHAPES
    | op_kinds.SELECTS
    | op_kinds.named(
        "Gather GatherV2 GatherNd Tile Fill ConcatV2 Pack Unpack Split Slice StridedSlice "
        "Transpose BroadcastTo Shape Size Rank"
    )
)


class Numbered(NamedTuple):
    """How the numbers of the outputs that were strings are read."""

    vocabulary: list[bytes]
    words: list[Tensor]  # each number is a place in the vocabulary
    decimals: list[Tensor]  # each number stands for its own digits


def computes_text(frozen: FrozenModel) -> bool:
    """Returns whether a model that takes only numbers gives strings, or makes them on its way."""
    makes_text = any(node.out().dtype == _TEXT for node in frozen.graph if node.op != "Const")
    gives_text = makes_text or any(port.dtype == _TEXT for port in frozen.outputs)
    return gives_text and all(port.dtype != _TEXT for port in frozen.inputs)


def handles_text(node: Node) -> bool:
    return any(tensor.dtype == _TEXT for tensor in (node.out(), *node.inputs))


def obstacles(graph: Graph, outputs: Sequence[Tensor]) -> list[Node]:
    """Returns the nodes that do more with strings than numbers can stand in for."""
    nodes = list(filter(handles_text, graph))
    plain = (n for n in nodes if n.op in _MOVES or n.op == "Const" or prints_integers(n))
    mixed = [t.node for t in outputs if t.dtype == _TEXT and len(_origins(graph, t)) > 1]
    allowed = set(plain).difference(mixed)
    return [node for node in nodes if node not in allowed]


def number(graph: Graph, outputs: Sequence[Tensor]) -> Numbered:
    """Edits a graph that has no `obstacles`."""
    texts = [tensor for tensor in outputs if tensor.dtype == _TEXT]
    decimals = [tensor for tensor in texts if _origins(graph, tensor) == {"AsString"}]
    places: dict[bytes, int] = {}
    for node in list(filter(handles_text, graph)):
        if node.op == "Const":
            numbers = [places.setdefault(word, len(places)) for word in node.value.flat]
            graph.become_constant(node, np.array(numbers, np.int32).reshape(node.value.shape))
        elif node.op == "AsString":
            graph.become(node, "Cast", node.inputs, DstT=_NUMBER)
        else:
            types = [name for name, attr in node.attrs.items() if attr.type == _TEXT.number]
            node.set(**dict.fromkeys(types, _NUMBER))
    return Numbered(list(places), [tensor for tensor in texts if tensor not in decimals], decimals)


def _origins(graph: Graph, text: Tensor) -> set[str]:
    """Returns the kinds of op from which the tensor's strings come."""

    def makes_no_move(node: Node) -> bool:
        return node.op not in _MOVES or node.out().dtype != _TEXT

    reached = graph.ancestors([text], controls=False, stop=makes_no_move)
    return {node.op for node in reached if node.op not in _MOVES and node.out().dtype == _TEXT}
