"""Where the model's own computation stops, and why: the candidates for its outputs."""

from collections import defaultdict
from collections.abc import Iterator
from enum import Enum

from tfzoo.analysis.flow import is_dense
from tfzoo.analysis.loss import DECODERS, Split
from tfzoo.analysis.predictions import ACTIVATIONS, Predictions, is_named
from tfzoo.analysis.training import writes_variable
from tfzoo.graph import Node, Tensor, op_kinds
from tfzoo.graph.contexts import Contexts
from tfzoo.passes.draft import reads_data


class Reason(Enum):
    """A reason to take a tensor for an output. They are listed from the weightiest down."""

    SIGNED = "is in the serving signature"
    TRAINED = "feeds the loss, where it meets the labels"
    GENERATED = "is fed to a discriminator or a critic"
    PENALISED = "feeds the loss"
    MEASURED = "meets the labels in a metric"
    DECODED = "is a decoder's result"
    FINAL = "is a final result that nothing else reads"
    DECIDES = "is what a class or a sequence is picked from"
    ACTIVATION = "is an activation that no layer follows"
    NAMED = "was given a name of its own"
    COLLECTED = "is in a collection of the author's"
    DECODING = "is needed to decode a CRF's scores"
    STATE = "is the next value of a state that is fed"
    FACTOR = "is an activation that the loss multiplies with other data"
    WHOLE = "is the map that the loss slices into predictions"
    EMBEDDING = "is an embedding of unit length, which the classes only train"
    CODE = "is the code of an autoencoder"
    SHOWN = "is shown in a summary"
    LEFTOVER = "is a hidden layer or a loop's leftover that nothing reads"


Ends = dict[Tensor, set[Reason]]

_HIDDEN = op_kinds.EXITS | op_kinds.named("Relu Relu6 MaxPool AvgPool TensorArrayGatherV3")
_PLUMBING = (
    op_kinds.SWITCHES
    | op_kinds.ENTERS
    | op_kinds.BACK_EDGES
    | op_kinds.named("LoopCond TensorArrayWriteV3 TensorArraySizeV3")
)


def find_ends(split: Split, predictions: Predictions) -> Ends:
    """Returns the endpoints. For one inside a loop or a branch, what enters that stands in."""
    flow = split.flow
    contexts = Contexts(flow.graph.ancestors(flow.order, stop=reads_data))
    ends: Ends = defaultdict(set)
    for tensor, reason in _Search(split, predictions).ends():
        while contexts.of(tensor) and tensor.op in op_kinds.CARRIERS | op_kinds.RESHAPES:
            tensor = tensor.inputs[0]
        if not contexts.of(tensor):
            ends[tensor].add(reason)
    return dict(ends)


class _Search:
    def __init__(self, split: Split, predictions: Predictions) -> None:
        self.split, self.flow, self.predictions = split, split.flow, predictions
        flow, graph = self.flow, self.flow.graph
        passing = op_kinds.CARRIERS | op_kinds.MERGES
        writers = [node for node in flow.order if writes_variable(node)]
        self.updates = graph.descendants(writers, through=lambda node: node.op in passing)
        self.before_layers = flow.upstream(node for node in flow.layer_nodes if is_dense(node))
        learning = [*flow.training.differentiated, *flow.hand_updates]
        self.learning = set(graph.ancestors(learning, controls=False, stop=_stops_gradient))

    def ends(self) -> Iterator[tuple[Tensor, Reason]]:
        for node in self.flow.order:
            if node in self.split.model and node.op not in _PLUMBING and node not in self.updates:
                yield from self._own_merits(node)
                yield from self._uses(node)
        for tensor in self.split.discriminators.generated:
            yield from ((made, Reason.GENERATED) for made in self.predictions.origins(tensor))

    def _own_merits(self, node: Node) -> Iterator[tuple[Tensor, Reason]]:
        if node in self.split.hidden:
            return
        if node.op in ACTIVATIONS:
            yield self._in_its_shape(node.out()), Reason.ACTIVATION
        elif node.op in DECODERS:
            yield node.out(), Reason.DECODED
        elif is_named(node):
            yield node.out(), Reason.NAMED

    def _in_its_shape(self, activation: Tensor) -> Tensor:
        """Returns a softmax over a flattened map, back in the map's shape."""
        readers = [r for r in self.flow.graph.consumers(activation) if r in self.split.model]
        flattened = activation.inputs[0].op == "Reshape"
        if flattened and [reader.op for reader in readers] == ["Reshape"]:
            return readers[0].out()
        return activation

    def _uses(self, node: Node) -> Iterator[tuple[Tensor, Reason]]:
        flow, split = self.flow, self.split
        if node.op in DECODERS | {"ArgMax"}:
            yield node.inputs[0], Reason.DECIDES
        elif node.op == "Multinomial":
            yield from ((t, Reason.DECIDES) for t in self.predictions.origins(node.inputs[0]))
        readers = flow.graph.consumers(node)
        for reader in readers:
            if reader in split.loss and reader not in flow.machinery:
                for tensor in flow.results_in(reader):
                    if tensor.node is node:
                        yield from self._scored(reader, tensor)
        is_unused_state = node.op in op_kinds.EXITS and flow.machinery.issuperset(node.readers)
        if not node.readers or is_unused_state:
            is_predicate = (
                node.op == "Identity" and not is_named(node) and node.out().dtype == "bool"
            )
            leftover = node.op in _HIDDEN or node.inputs[0].op in op_kinds.SWITCHES or is_predicate
            yield node.out(), Reason.LEFTOVER if leftover else Reason.FINAL
        elif all(reader in flow.machinery for reader in node.readers):
            if node in flow.training.differentiated:  # its gradient is fed from outside
                yield from ((t, Reason.PENALISED) for t in self.predictions.origins(node.out()))
            elif any(reader.op.endswith("Summary") for reader in readers):
                yield from ((t, Reason.SHOWN) for t in self.predictions.unadjusted(node.out()))

    def _scored(self, reader: Node, tensor: Tensor) -> Iterator[tuple[Tensor, Reason]]:
        if reader in self.before_layers or reader in self.updates:
            return
        labelled = self.flow.data(reader.out()) & self.split.labels
        if reader in self.learning and tensor.node in self.learning:
            is_supervised = labelled or "CrossEntropy" in reader.op
            reason = Reason.TRAINED if is_supervised else Reason.PENALISED
        else:
            reason = Reason.MEASURED if labelled else Reason.SHOWN
        for prediction in self.predictions.scored_by(reader, tensor):
            yield prediction, reason


def _stops_gradient(node: Node) -> bool:
    return reads_data(node) or node.op == "StopGradient"
