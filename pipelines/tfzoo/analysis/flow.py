"""Splits a training graph into the model, and the loss and machinery around it."""

import re
from collections.abc import Callable, Iterable

from tfzoo.analysis.parameters import constant_weights
from tfzoo.graph import Graph, Node, Tensor, op_kinds
from tfzoo.graph.shapes import recorded_shape
from tfzoo.passes.draft import reads_data

# TensorFlow itself names a gradient's scope after the forward node.
_GRADIENT = re.compile(r"(^|/)gradients(_\d+)?/|_grad(_\d+)?/")
_MACHINERY = re.compile(
    r"Summary|Enqueue|^((Resource)?(Sparse)?Apply|Save|Restore|Assert$|NoOp$|Assign|StackPush)"
)
_LOSS = re.compile(r"CrossEntropy|Loss|^InTopK")
_LAYERS = (
    op_kinds.CONVOLUTIONS
    | op_kinds.MATRIX_PRODUCTS
    | op_kinds.named(
        "Gather GatherV2 ResourceGather Einsum LSTMBlockCell BlockLSTM GRUBlockCell CudnnRNN "
        "CudnnRNNV2 CudnnRNNV3 SparseTensorDenseMatMul"
    )
)


class Flow:
    """A flow holds what each node depends on, as bit sets over sources, weights and layers."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        gradients = {node for node in graph if _GRADIENT.search(node.name)}
        self.machinery = graph.descendants(
            [
                *gradients,
                *(n for n in graph if _MACHINERY.search(n.op) and n.op not in op_kinds.ASSIGNMENTS),
            ],
            through=lambda node: not reads_data(node),
        )
        self.trained = bool(gradients)
        roots = [node for node in graph if node not in self.machinery]
        self.order = graph.ancestors(roots, controls=False, stop=reads_data)

        read = (tensor for node in self.order if not reads_data(node) for tensor in node.inputs)
        self.sources = list(dict.fromkeys(t for t in read if t.op in op_kinds.SOURCES))
        self._source_bits = {tensor: 1 << i for i, tensor in enumerate(self.sources)}
        variables = [n for n in self.order if n.op in op_kinds.VARIABLES and n.out().dtype.is_float]
        self.weights = self._spread(variables or constant_weights(graph))
        self._data = self._propagate({}, self._source_bits.get)
        self.layer_nodes = [node for node in self.order if self._mixes(node) and node.op in _LAYERS]
        self.layer_nodes = self.layer_nodes or [node for node in self.order if self._mixes(node)]
        self.layers = self._spread(self.layer_nodes)
        self.kernels = self._propagate({node: self.kernel(node) for node in self.layer_nodes})

        self.reentries = self._reentries()
        self.critics = graph.descendants(self.reentries)
        self.loss = self._loss()
        self.model = {
            node
            for node in self.order
            if self.layers[node] and node not in self.loss and node not in self.critics
        }

    def data(self, tensor: Tensor) -> int:
        return self._source_bits.get(tensor) or self._data.get(tensor.node, 0)

    def sources_of(self, bits: int) -> list[Tensor]:
        return [tensor for tensor, bit in self._source_bits.items() if bits & bit]

    def depth(self, tensor: Tensor) -> int:
        return self.kernels.get(tensor.node, 0).bit_count()

    def kernel(self, layer: Node) -> int:
        return union(self.weights[t.node] for t in layer.inputs if not self.data(t))

    def _mixes(self, node: Node) -> bool:
        return not reads_data(node) and bool(self.kernel(node)) and bool(self._data[node])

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
                if node.op in op_kinds.SHAPE_READERS or reads_data(node):
                    continue
                operands = node.inputs[:1] if node.op in op_kinds.SWITCHES else node.inputs
                value = bits[node]
                for tensor in operands:
                    value |= by_tensor(tensor) or bits[tensor.node]
                if value != bits[node]:
                    bits[node], changed = value, looping
        return bits

    def _reentries(self) -> list[Node]:
        """Returns the layers that take a network's result where a twin takes real data.

        That is how a discriminator, a perceptual loss and a cycle's way back all begin.
        """
        first = {self.kernel(n) for n in self.layer_nodes if self.kernels[n] == self.kernel(n)}
        found = []
        for node in self.layer_nodes:
            before = union(self.kernels[tensor.node] for tensor in node.inputs)
            if before and self.kernel(node) in first and not before & self.kernel(node):
                found.append(node)
        return found

    def _loss(self) -> set[Node]:
        judged = union(self.kernel(node) for node in self.layer_nodes if node in self.critics)
        own = [n for n in self.layer_nodes if n not in self.critics and not self.kernel(n) & judged]
        feeding = set(
            self.graph.ancestors([*own, *self.reentries], controls=False, stop=reads_data)
        )
        features = union(self._data[node] for node in own or self.layer_nodes)
        labels = union(
            bit
            for tensor, bit in self._source_bits.items()
            if self.trained
            and not bit & features
            and recorded_shape(tensor) != []
            and tensor.dtype != "bool"
            if tensor.op in op_kinds.READERS or tensor.node not in feeding
            if not self._is_added_to_a_result(tensor)
        )
        starts = [
            node
            for node in self.order
            if node not in feeding
            and (
                self._data[node] & labels
                or _LOSS.search(node.op)
                or node.op in op_kinds.ASSIGNMENTS
                or (self.trained and _sums_everything(node))
            )
        ]
        return self.graph.descendants(starts, through=lambda node: node not in feeding)

    def _is_added_to_a_result(self, source: Tensor) -> bool:
        """Returns whether the input is added to a layer's result, which a label never is."""
        return any(
            reader.op in op_kinds.ADDS and self.layers.get(reader)
            for reader in self.graph.consumers(source)
        )


def _sums_everything(node: Node) -> bool:
    if node.op not in ("Mean", "Sum", "Max", "Min"):
        return False
    return recorded_shape(node.out()) == [] or node.inputs[1].op == "Range"


def union(bit_sets: Iterable[int]) -> int:
    total = 0
    for bits in bit_sets:
        total |= bits
    return total
