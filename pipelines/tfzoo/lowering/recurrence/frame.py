"""Reads one `tf.while_loop` out of its Enter, Merge, Switch and Exit nodes."""

from collections.abc import Sequence

from tfzoo.graph import Graph, Node, Tensor, op_kinds
from tfzoo.graph.contexts import Contexts, is_loop_merge
from tfzoo.graph.match import skip

_LAYERS = op_kinds.MATRIX_PRODUCTS | op_kinds.CONVOLUTIONS
_SIZE_READERS = op_kinds.SHAPE_READERS | {"TensorListLength"}


class LoopFrame:
    """One while loop. Its variables are its Merge nodes."""

    def __init__(self, graph: Graph, loop_cond: Node) -> None:
        self.name = loop_cond.name.removesuffix("/LoopCond")
        self.condition = loop_cond.inputs[0]
        self.exits = {
            skip(switch.inputs[0]).node: reader
            for switch in graph.consumers(loop_cond)
            for reader in graph.consumers(switch.out(0))
            if reader.op in op_kinds.EXITS
        }
        self.nodes = graph.ancestors(
            [loop_cond, *self.exits.values()], stop=lambda node: node.op in op_kinds.ENTERS
        )
        self.contexts = Contexts(graph.ancestors(self.exits.values()))
        self.variables = [node for node in self.nodes if is_loop_merge(node)]

    @property
    def is_nested(self) -> bool:
        """This is true of a loop that holds another, and of one inside a loop or a branch."""
        own = set(self.exits.values())
        holds_another = any(node.op in op_kinds.EXITS and node not in own for node in self.nodes)
        return holds_another or any(self.contexts.of(node.out()) for node in own)

    def outside(self, tensor: Tensor) -> Tensor | None:
        """Returns the outer tensor that this one equals in every iteration, if there is one."""
        source = skip(tensor, op_kinds.IDENTITIES | op_kinds.SWITCHES)
        if source.op in op_kinds.ENTERS:
            return source.inputs[0]
        if source.node in self.variables and carrier_of(following(source.node)) is source.node:
            return initial(source.node)
        return None


def loops_with_layers(graph: Graph, roots: Sequence[Tensor]) -> list[LoopFrame]:
    """Returns the loops, each after those that it reads from."""
    order = graph.ancestors(roots)
    frames = [LoopFrame(graph, node) for node in order if node.op == "LoopCond"]
    heavy = [frame for frame in frames if any(node.op in _LAYERS for node in frame.nodes)]
    return sorted(heavy, key=lambda frame: len(graph.ancestors(frame.exits.values())))


def depends_on_values(graph: Graph, tensors: Sequence[Tensor]) -> bool:
    """Returns whether the inputs' values, and not only their sizes, decide any of these."""
    deciding = graph.ancestors(tensors, controls=False, stop=lambda node: node.op in _SIZE_READERS)
    return any(node.op in op_kinds.PLACEHOLDERS for node in deciding)


def initial(variable: Node) -> Tensor:
    """Returns the outer tensor with which a loop's variable starts."""
    return next(t for t in variable.inputs if t.op in op_kinds.ENTERS).inputs[0]


def following(variable: Node) -> Tensor:
    """Returns the value that a loop's variable has in the next iteration."""
    return next(t for t in variable.inputs if t.op in op_kinds.BACK_EDGES).inputs[0]


def carrier_of(tensor: Tensor) -> Node:
    """Returns the node that makes the value, wherever it is then passed on."""
    return skip(tensor, op_kinds.IDENTITIES | op_kinds.SWITCHES).node
