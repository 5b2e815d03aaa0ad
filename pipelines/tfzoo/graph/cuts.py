"""Where a graph can be cut: at tensors that have the source's names, and can be fed or fetched."""

from collections.abc import Iterable, Iterator, Sequence

from tfzoo.graph import op_kinds
from tfzoo.graph.contexts import Contexts
from tfzoo.graph.graph import Graph
from tfzoo.graph.node import Node, Tensor
from tfzoo.graph.provenance import counterpart
from tfzoo.graph.walk import reachable
from tfzoo_runtime.errors import listing

_LAYERS = op_kinds.CONVOLUTIONS | op_kinds.MATRIX_PRODUCTS
_FLOW_SOURCES = op_kinds.named("TensorArrayV3 TensorArrayScatterV3 TensorArrayWriteV3")


class Cuts:
    """The places to cut between a graph's inputs and these outputs.

    Without `at_text` a tensor of strings is no such place, as the back end cannot take one.
    """

    def __init__(self, graph: Graph, outputs: Sequence[Tensor], at_text: bool = False) -> None:
        self._graph, self._outputs = graph, outputs
        self._barred = ("resource", "variant") if at_text else ("resource", "variant", "string")
        self._path = graph.ancestors(outputs, stop=lambda node: node.op in op_kinds.READERS)
        self._members = set(self._path)
        self._contexts = Contexts(self._path)
        self.varying = graph.descendants(graph.of_op(op_kinds.SOURCES)) & self._members
        self.layers = {node for node in self.varying if node.op in _LAYERS}

    def is_possible(self, tensor: Tensor) -> bool:
        """Returns whether the tensor is data that the source computes once, under a name."""
        is_data = tensor.dtype not in self._barred and not _is_flow(tensor)
        return is_data and not self._contexts.of(tensor) and counterpart(tensor) is not None

    def up_to_next_cut(self, nodes: Iterable[Node]) -> set[Node]:
        """Returns the nodes, and those after them as far as the first tensors that can be fed."""

        def inseparable(node: Node) -> Iterator[Node]:
            for reader in self._members.intersection(node.readers):
                if any(t.node is node and not self.is_possible(t) for t in reader.inputs):
                    yield reader

        return set(reachable(nodes, inseparable))

    def read_from(self, head: set[Node]) -> list[Tensor]:
        """Returns the tensors of these nodes that the rest of the model reads."""
        rest = self._graph.ancestors(self._outputs, controls=False, stop=head.__contains__)
        read = [tensor for node in rest if node not in head for tensor in node.inputs]
        return [tensor for tensor in dict.fromkeys([*read, *self._outputs]) if tensor.node in head]

    def advice(self, nodes: Sequence[Node]) -> list[str]:
        """Returns a clause for each cut that leaves these nodes out, and leaves a model."""
        clauses = [feeding(self.inputs_after(nodes)), ending(self.outputs_before(nodes))]
        if any(clauses):
            return list(filter(None, clauses))
        late = self._graph.descendants(self.layers)  # there may be such nodes at both ends
        fed = self.inputs_after([node for node in nodes if node not in late])
        ends = self.outputs_before([node for node in nodes if node in late])
        return [f"{feeding(fed)} and {ending(ends)}"] if fed and ends else []

    def inputs_after(self, nodes: Sequence[Node]) -> list[Tensor]:
        """Returns the tensors to feed in place of these nodes, or none if no model would remain."""
        head = self.up_to_next_cut(nodes)
        fed = self.read_from(head)
        remaining = self._graph.ancestors(self._outputs, controls=False, stop=head.__contains__)
        keeps_layers = not self.layers or not self.layers.isdisjoint(set(remaining) - head)
        can_be_fed = all(self.is_possible(t) and t not in self._outputs for t in fed)
        return fed if keeps_layers and can_be_fed else []

    def outputs_before(self, nodes: Sequence[Node]) -> list[Tensor]:
        """Returns the tensors to end at before these nodes, or none if no model would remain."""
        ends = self._last_before(self._graph.descendants(nodes))
        before = self._graph.ancestors(ends, controls=False)
        return ends if not self.layers or not self.layers.isdisjoint(before) else []

    def _last_before(self, tail: set[Node]) -> list[Tensor]:
        """Returns the last computed tensors that can be fetched without these nodes."""
        ends: dict[Tensor, None] = {}
        seen: set[Node] = set()
        pending = list(self._outputs)
        for tensor in pending:  # grows
            node = tensor.node
            if node not in self.varying or node.op in op_kinds.SOURCES | op_kinds.SHAPE_READERS:
                continue
            if node not in tail and self.is_possible(tensor):
                ends[tensor] = None
            elif node not in seen:
                seen.add(node)
                pending += node.inputs
        behind_layers = self._graph.descendants(self.layers)
        return [tensor for tensor in ends if not self.layers or tensor.node in behind_layers]


def feeding(tensors: Sequence[Tensor]) -> str:
    return f"feed {_source_names(tensors)} through model.inputs" if tensors else ""


def ending(tensors: Sequence[Tensor]) -> str:
    return f"end at {_source_names(tensors)} through model.outputs" if tensors else ""


def _source_names(tensors: Iterable[Tensor]) -> str:
    return listing(sorted(str(counterpart(tensor)) for tensor in tensors), 20)


def _is_flow(tensor: Tensor) -> bool:
    """Returns whether the tensor only orders the uses of a TensorArray, though it is a float."""
    while tensor.op in op_kinds.CARRIERS | op_kinds.EXITS | op_kinds.MERGES:
        tensor = next(t for t in tensor.inputs if t.op not in op_kinds.BACK_EDGES)
    return tensor.op in _FLOW_SOURCES
