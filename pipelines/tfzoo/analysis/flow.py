"""What each node of a graph's forward pass depends on: which inputs, weights and layers."""

import re
from collections.abc import Callable, Iterable
from functools import reduce
from operator import or_

from tfzoo.analysis.parameters import constant_weights
from tfzoo.analysis.training import Training, writes_variable
from tfzoo.graph import Graph, Node, Tensor, op_kinds
from tfzoo.graph.match import skip, variable_behind
from tfzoo.graph.shapes import recorded_shape
from tfzoo.graph.signal import value_operands
from tfzoo.passes.draft import reads_data

LOSS_OP = re.compile(r"CrossEntropy|Loss|^InTopK|^EditDistance|CandidateSampler")
LOOKUPS = op_kinds.named("Gather GatherV2 GatherNd ResourceGather")
REDUCTIONS = op_kinds.named("Mean Sum Max Min Prod")
_DENSE_LAYERS = (
    op_kinds.CONVOLUTIONS
    | op_kinds.MATRIX_PRODUCTS
    | op_kinds.named(
        "Einsum LSTMBlockCell BlockLSTM GRUBlockCell CudnnRNN CudnnRNNV2 CudnnRNNV3 "
        "SparseTensorDenseMatMul"
    )
)


class Flow:
    """A flow holds what each node depends on, as bit sets over sources, weights and layers.

    A layer is one use of weights on data, and its kernel is those weights. Two towers that share
    their weights therefore have the same `kernels`, and different `layers`.
    """

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.training = Training(graph)
        self.machinery = self.training.machinery
        roots = [node for node in graph if node not in self.machinery]
        self.order = graph.ancestors(roots, controls=False, stop=reads_data)

        variables = [n for n in self.order if n.op in op_kinds.VARIABLES and n.out().dtype.is_float]
        self.frozen = not variables
        self.weight_nodes = variables or constant_weights(graph)
        self.weights = self._spread(self.weight_nodes)

        read = (tensor for node in self.order if not reads_data(node) for tensor in node.inputs)
        self._trace(list(dict.fromkeys(t for t in read if t.op in op_kinds.SOURCES)))
        self.baked = self._baked_inputs()
        if self.baked:
            self._trace([*self.sources, *self.baked])

        self.hand_updates = self._hand_updates()
        self.trained = bool(self.training.gradients or self.hand_updates)
        self.layer_nodes = self._forward_layers()
        self.layers = self._spread(self.layer_nodes)
        self.kernels = self._propagate({node: self.kernel(node) for node in self.layer_nodes})
        scores = [n for n in self.order if LOSS_OP.search(n.op) or reduces_to_a_number(n)]
        # These nodes end in a loss, a metric or an update of the weights.
        self.scored = self.upstream([*scores, *self.training.differentiated, *self.hand_updates])

    def data(self, tensor: Tensor) -> int:
        return self._source_bits.get(tensor) or self._data.get(tensor.node, 0)

    def sources_of(self, bits: int) -> list[Tensor]:
        return [tensor for tensor, bit in self._source_bits.items() if bits & bit]

    def weights_of(self, bits: int) -> list[Node]:
        return [node for node in self.weight_nodes if bits & self.weights.get(node, 0)]

    def kernel(self, node: Node) -> int:
        """Returns the weights that the node itself applies."""
        return union(self.weights.get(t.node, 0) for t in node.inputs if not self.data(t))

    def results_in(self, node: Node) -> list[Tensor]:
        """Returns the node's operands that layers have computed."""
        return list(dict.fromkeys(t for t in value_operands(node) if self.layers.get(t.node)))

    def upstream(self, roots: Iterable[Node | Tensor]) -> set[Node]:
        return set(self.graph.ancestors(roots, controls=False, stop=reads_data))

    def _trace(self, sources: list[Tensor]) -> None:
        self.sources = sources
        self._source_bits = {tensor: 1 << i for i, tensor in enumerate(sources)}
        self._data = self._propagate({}, self._source_bits.get)

    def _mixes(self, node: Node) -> bool:
        return not reads_data(node) and bool(self._data[node]) and bool(self.kernel(node))

    def _baked_inputs(self) -> list[Tensor]:
        """Returns what enters a first layer in an input's place: noise, or constant data."""
        dense = [node for node in self.order if node.op in _DENSE_LAYERS and self.kernel(node)]
        fed = union(self.kernel(node) for node in dense if self._data[node])
        entering = [
            tensor
            for node in dense
            if not self.kernel(node) & fed
            for tensor in node.inputs
            if tensor.dtype.is_float and not self.weights[tensor.node]
        ]
        if fed:
            noise = self.graph.descendants(n for n in self.order if n.op in op_kinds.RANDOM)
            entering = [tensor for tensor in entering if tensor.node in noise]
        return list(dict.fromkeys(entering))

    def _hand_updates(self) -> list[Node]:
        """Returns the assignments by which code without an optimiser trains a layer's kernel."""
        if self.training.gradients:
            return []
        kernels = union(self.kernel(node) for node in self.order if node.op in _DENSE_LAYERS)
        return [
            node
            for node in self.order
            if writes_variable(node)
            and (variable := variable_behind(node.inputs[0]))
            and self.weights[variable] & kernels
            and self._data[node]
            and (node.op != "Assign" or self.weights[node.inputs[1].node])
        ]

    def _forward_layers(self) -> list[Node]:
        mixing = [node for node in self.order if self._mixes(node) and not writes_variable(node)]
        layers = [node for node in mixing if node.op in _DENSE_LAYERS or node.op in LOOKUPS]
        layers = layers or [node for node in mixing if node.op == "Mul"] or mixing
        # Backpropagation by hand runs through the same kernels again, transposed.
        updating = self.upstream(self.hand_updates)
        plain = union(self.kernel(node) for node in layers if not self._transposes_kernel(node))
        return [
            node
            for node in layers
            if not (
                node in updating and self._transposes_kernel(node) and self.kernel(node) & plain
            )
        ]

    def _transposes_kernel(self, layer: Node) -> bool:
        kernels = [skip(tensor) for tensor in layer.inputs if not self.data(tensor)]
        return bool(layer.attr("transpose_b")) or any(t.op == "Transpose" for t in kernels)

    def _spread(self, nodes: list[Node]) -> dict[Node, int]:
        return self._propagate({node: 1 << index for index, node in enumerate(nodes)})

    def _propagate(
        self, seeds: dict[Node, int], by_tensor: Callable[[Tensor], int | None] = lambda _: None
    ) -> dict[Node, int]:
        """Returns the bits that reach each node by values, not by a shape or a predicate."""
        bits = dict.fromkeys(self.order, 0) | seeds
        looping = any(node.op in op_kinds.BACK_EDGES for node in self.order)
        changed = True
        while changed:
            changed = False
            for node in self.order:
                value = bits[node]
                for tensor in value_operands(node):
                    value |= by_tensor(tensor) or bits[tensor.node]
                if value != bits[node]:
                    bits[node], changed = value, looping
        return bits


def is_dense(layer: Node) -> bool:
    return layer.op not in LOOKUPS


def reduces_to_a_number(node: Node) -> bool:
    if node.op not in REDUCTIONS:
        return False
    return recorded_shape(node.out()) == [] or node.inputs[1].op == "Range"


def within(bits: int, others: int) -> bool:
    return not bits & ~others


def union(bit_sets: Iterable[int]) -> int:
    return reduce(or_, bit_sets, 0)
