"""Finds the networks that only score another's result: discriminators, critics, feature losses."""

from collections import defaultdict

from tfzoo.analysis.flow import Flow, union, within
from tfzoo.graph import Node, Tensor, op_kinds

_PACKING = op_kinds.named("Concat ConcatV2 Pad MirrorPad")


class Discriminators:
    """The places where one network's result enters another that scores it."""

    def __init__(self, flow: Flow) -> None:
        self._flow = flow
        updated = flow.training.updated
        self._trained = union(flow.weights.get(variable, 0) for variable in updated)
        # With one loss for everything, a layer that runs before and after others is a loop's.
        self._has_one_loss = union(updated.values()).bit_count() == 1 and all(
            within(flow.kernel(layer), self._trained) for layer in flow.layer_nodes
        )
        twins = self._twins_on_real_data()
        entries = [*twins, *(layer for layer in self._passed_through() if layer not in twins)]
        self.nodes = flow.graph.descendants(entries)
        self.entries = [
            layer for layer in entries if not any(t.node in self.nodes for t in layer.inputs)
        ]
        self.generated = [self._result_entering(layer, twins.get(layer)) for layer in self.entries]
        # In a cycle, a generator also runs on the other's result, and is no discriminator.
        generating = union(flow.kernels[tensor.node] for tensor in self.generated)
        running = union(flow.kernel(layer) for layer in flow.layer_nodes if layer in self.nodes)
        self.kernels = running & ~generating

    def _kernels_before(self, layer: Node) -> int:
        return union(self._flow.kernels[tensor.node] for tensor in layer.inputs)

    def _twins_on_real_data(self) -> dict[Node, Node]:
        """Maps each layer that takes a network's result to its twin, which takes real data."""
        flow = self._flow
        # For each op and kernel, the layers by the kernels and the sources that come before them.
        uses: dict[tuple[str, int], dict[tuple[int, int], list[Node]]] = defaultdict(dict)
        for layer in flow.layer_nodes:
            before = self._kernels_before(layer)
            if not before & flow.kernel(layer):  # which a recurrent layer's would
                alike = uses[layer.op, flow.kernel(layer)]
                alike.setdefault((before, flow.data(layer.out())), []).append(layer)
        twins = {}
        for alike in uses.values():
            for (before, data), layers in alike.items():
                real = (
                    twin
                    for (fewer, other_data), others in alike.items()
                    if fewer != before and within(fewer, before)
                    if not within(other_data, data) or not (fewer or self._has_one_loss)
                    for twin in others
                    if self._is_in_a_loss(twin)
                )
                if twin := next(real, None):
                    twins.update(dict.fromkeys(layers, twin))
        return twins

    def _is_in_a_loss(self, twin: Node) -> bool:
        """Returns whether it is scored and, if its kernel is trained, helps to train it."""
        flow = self._flow
        learns = twin in flow.training.differentiated
        return twin in flow.scored and (learns or not flow.kernel(twin) & self._trained)

    def _passed_through(self) -> list[Node]:
        """Returns the layers that one optimiser's gradient only crosses, and another trains."""
        flow, training = self._flow, self._flow.training
        trained_by: dict[int, int] = defaultdict(int)  # the weights that follow each set of calls
        for variable, calls in training.updated.items():
            trained_by[calls] |= flow.weights.get(variable, 0)
        found = []
        for calls, weights in trained_by.items():
            others = union(bits for theirs, bits in trained_by.items() if not theirs & calls)
            crossed = [
                layer
                for layer in flow.layer_nodes
                if training.differentiated.get(layer, 0) & calls
                and flow.kernel(layer) & others
                and self._kernels_before(layer) & weights
            ]
            if crossed:
                own = flow.upstream(n for n in flow.layer_nodes if flow.kernel(n) & weights)
                found += [layer for layer in crossed if layer not in own]
        return found

    def _result_entering(self, layer: Node, twin: Node | None) -> Tensor:
        """Returns the tensor that stands where the twin has its real data."""
        flow = self._flow
        shared = self._kernels_before(twin) if twin else 0
        made = layer.out()
        while True:
            fresh = [t for t in flow.results_in(made.node) if flow.kernels[t.node] & ~shared]
            mirrored = (
                twin is not None
                and (twin.op, len(twin.inputs)) == (made.op, len(made.inputs))
                and flow.kernel(twin) == flow.kernel(made.node)
                and made.op not in op_kinds.BACK_EDGES
            )
            packed = made.op in _PACKING and len(fresh) == 1
            if not fresh or not (mirrored or packed or made.node is layer):
                return made
            twin = twin.inputs[made.inputs.index(fresh[0])].node if twin and mirrored else None
            made = fresh[0]
