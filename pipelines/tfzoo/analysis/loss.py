"""Splits a graph's forward pass into the model and its loss, by where the labels reach."""

from collections.abc import Iterator
from typing import NamedTuple

from tfzoo.analysis.discriminators import Discriminators
from tfzoo.analysis.flow import LOOKUPS, LOSS_OP, Flow, is_dense, reduces_to_a_number, union
from tfzoo.graph import Node, Tensor, op_kinds
from tfzoo.graph.shapes import recorded_shape

DIFFERENCES = op_kinds.named("Sub SquaredDifference")
DECODERS = op_kinds.named("CTCGreedyDecoder CTCBeamSearchDecoder")
_COMBINING = op_kinds.MATRIX_PRODUCTS | op_kinds.named("SparseTensorDenseMatMul CropAndResize")


class _Junction(NamedTuple):
    """A node that takes a network's result, and data that no layer has touched."""

    node: Node
    result: Tensor
    sources: int


class Split:
    """Which of a graph's inputs are labels, and which nodes are the model or its loss."""

    def __init__(self, flow: Flow) -> None:
        self.flow = flow
        self.discriminators = Discriminators(flow)
        own = [
            layer
            for layer in flow.layer_nodes
            if layer not in self.discriminators.nodes
            and not flow.kernel(layer) & self.discriminators.kernels
        ]
        dense_layers = [layer for layer in flow.layer_nodes if is_dense(layer)]
        junctions = list(self._junctions(flow.upstream(dense_layers)))
        self.labels = self._labels(own or flow.layer_nodes, junctions)
        unlabelled = [n for n in flow.layer_nodes if not flow.data(n.out()) & self.labels]
        self.layers = [layer for layer in unlabelled if layer not in self.discriminators.nodes]
        self.hidden = flow.upstream(self.layers)  # a layer of a model comes after these
        # A model may well sum a whole sample on the way to its result, as a solver does.
        compared = [
            result
            for _, result, sources in junctions
            if sources & self.labels and not flow.data(result) & self.labels
        ]
        self._compared = flow.upstream(compared)
        feeding = self.hidden | flow.upstream(self.discriminators.generated)
        starts = [node for node in flow.order if node not in feeding and self._starts_loss(node)]
        self.loss = flow.graph.descendants(starts, through=lambda node: node not in feeding)
        self.model = {
            node
            for node in flow.order
            if flow.layers[node] and node not in self.loss and node not in self.discriminators.nodes
        }

    def _starts_loss(self, node: Node) -> bool:
        flow = self.flow
        if flow.data(node.out()) & self.labels or LOSS_OP.search(node.op):
            return True
        is_scored = (flow.trained or bool(self.labels)) and node not in self._compared
        sums_results = reduces_to_a_number(node) and bool(flow.layers[node])
        return is_scored and sums_results and not self._is_spread_again(node)

    def _is_spread_again(self, number: Node) -> bool:
        """Returns whether the number shifts or scales the tensor that it was taken from."""
        flow = self.flow
        numbers = flow.graph.descendants([number], through=lambda n: recorded_shape(n.out()) == [])
        return any(
            number.inputs[0] in reader.inputs and reader.op in op_kinds.DIVISIONS | {"Sub"}
            for node in numbers
            for reader in flow.graph.consumers(node)
            if reader not in flow.machinery
        )

    def _labels(self, layers: list[Node], junctions: list[_Junction]) -> int:
        flow = self.flow
        features = union(flow.data(layer.out()) for layer in layers)
        feeding = flow.upstream([*layers, *self.discriminators.generated])
        arrays = union(
            flow.data(source)
            for source in flow.sources
            if recorded_shape(source) != [] and source.dtype != "bool"
            if source.op in op_kinds.READERS or source.node not in feeding
        )
        scoring = [junction for junction in junctions if not self._only_combines(junction)]
        unseen = union(junction.sources & ~flow.data(junction.result) for junction in scoring)
        labels = unseen & arrays & ~features
        # A discriminator's real data and a critic's action stay the inputs of those networks.
        scored = [n for n in flow.layer_nodes if flow.kernel(n) & self.discriminators.kernels]
        labels &= ~union(flow.data(layer.out()) for layer in scored) | self._targets(scoring)
        targets = self._targets(scoring) | self._sampled_against()
        if all(flow.data(layer.out()) & targets for layer in layers):
            targets &= ~features  # as where two networks each learn the other's input
        targets &= ~union(flow.data(tensor) for tensor in self.discriminators.generated)
        decoded = (flow.data(node.inputs[1]) for node in flow.order if node.op in DECODERS)
        return (labels | targets) & ~union(decoded)

    def _junctions(self, before_layers: set[Node]) -> Iterator[_Junction]:
        flow = self.flow
        for node in flow.order:
            is_scored = node in flow.scored or node.op == "Equal"
            if is_scored and node not in before_layers and (results := flow.results_in(node)):
                sources = union(flow.data(t) for t in node.inputs if not flow.layers[t.node])
                if sources:
                    yield _Junction(node, results[0], sources)

    def _only_combines(self, junction: _Junction) -> bool:
        """Returns whether the data is part of the result, as a residual's base or a mask is."""
        node = junction.node
        if node.op in op_kinds.ADDS:  # a reward is added to one number
            return (recorded_shape(junction.result) or [0, 0])[1:] not in ([], [1])
        if node.op == "Mul":
            return any(r.op in ("ArgMax", "Softmax") for r in self.flow.graph.consumers(node))
        return node.op in _COMBINING

    def _targets(self, junctions: list[_Junction]) -> int:
        """Returns the inputs that a result is compared with, though they may feed layers too.

        Tags also index a CRF's transitions, and classes also mask a capsule's decoder.
        """
        flow = self.flow
        dense = union(flow.kernel(layer) for layer in flow.layer_nodes if is_dense(layer))
        whole_numbers = union(flow.data(s) for s in flow.sources if "int" in s.dtype)
        targets = 0
        for node, result, sources in junctions:
            kernels = flow.kernels[result.node]
            if kernels & self.discriminators.kernels or (dense and not kernels & dense):
                continue
            unseen = sources & ~flow.data(result)
            is_number = recorded_shape(result) in ([], [1])
            weighs = node.op == "Mul" and (is_number or result.op in ("Log", "LogSoftmax"))
            if weighs or node.op in DIFFERENCES or LOSS_OP.search(node.op):
                targets |= unseen
            elif node.op in LOOKUPS | {"Mul", "Equal"}:
                targets |= unseen & whole_numbers
        return targets

    def _sampled_against(self) -> int:
        """Returns the labels of a sampled softmax, which pick the rows of its last layer."""
        flow = self.flow
        samplers = [node for node in flow.order if node.op.endswith("CandidateSampler")]
        dense = union(flow.data(layer.out()) for layer in flow.layer_nodes if is_dense(layer))
        return union(flow.data(sampler.out()) for sampler in samplers) & ~dense
