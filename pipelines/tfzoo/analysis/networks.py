"""Gathers heads into networks, and orders those by what the graph tells of each."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from enum import Enum
from itertools import takewhile

from tfzoo.analysis.flow import Flow, union, within
from tfzoo.analysis.heads import Evidence, Head
from tfzoo.analysis.loss import Split
from tfzoo.analysis.predictions import CLIPS, LAYOUT
from tfzoo.graph import Node, Tensor, op_kinds
from tfzoo.graph.match import skip, variable_behind
from tfzoo.graph.shapes import recorded_shape
from tfzoo.graph.statistics import in_training_mode


class Objection(Enum):
    """A reason not to take a network for the model. They are listed from the weightiest down."""

    UNSAVED = "needs variables that the checkpoint lacks"
    COPY = "holds only copies of another network's weights"
    DISCRIMINATOR = "scores another network's result"
    UNTRAINED = "is trained by nothing in the graph"
    VALUE = "gives one plain number, as a critic does"
    FOLLOWER = "takes another network's input and result, as a critic does"
    PART = "is a part of another network"
    DISTANCE = "sets two copies of a network against each other"


@dataclass(eq=False)
class Network:
    """One of the models in a graph."""

    name: str
    outputs: list[Tensor]
    kernels: int
    objections: list[Objection] = field(default_factory=list)
    heads: list[Head] = field(default_factory=list)
    cuts: list[Tensor] = field(default_factory=list)  # inner tensors at which it is fed
    is_rival: bool = True  # it is neither there only to train another, nor given with another

    @property
    def rank(self) -> list[bool]:
        return [objection in self.objections for objection in Objection]

    @property
    def why(self) -> str:
        return "; ".join(objection.value for objection in self.objections)


def find_networks(split: Split, heads: list[Head], unsaved: int) -> list[Network]:
    """Returns the networks, best first. `unsaved` are the weights that the checkpoint lacks."""
    flow = split.flow
    weights = _Weights(flow, heads)
    copies = _Copies(flow)
    # A branch that nothing trains was left over, and is no part of the network that it hangs on.
    live = [head for head in heads if within(head.kernels, weights.trained)]
    live_layers = union(head.layers for head in live)
    left_over = union(h.kernels for h in heads if h not in live and h.layers & live_layers)
    dead = [head for head in heads if head not in live and not within(head.kernels, left_over)]
    passes = [copies.best_heads(group) for group in _sharing_layers([*live, *dead])]
    networks = [_network(split, group) for group in copies.best_passes(passes)]
    for network in networks:
        _object(network, split, weights, unsaved)
        others = [other for other in networks if other is not network]
        if any(_takes_both_ends(flow, network, other) for other in others):
            network.objections.append(Objection.FOLLOWER)
        if any(within(network.kernels, other.kernels) for other in others):
            network.objections.append(Objection.PART)
    networks.sort(key=lambda network: (network.rank, -network.kernels.bit_count()))
    names = [network.name for network in networks]
    for network in networks:
        if not network.name or names.count(network.name) > 1:
            network.name = network.outputs[0].node.name
    return networks


class _Weights:
    """Which weights are trained, and which only follow others."""

    def __init__(self, flow: Flow, heads: list[Head]) -> None:
        training = flow.training
        updated = union(flow.weights.get(variable, 0) for variable in training.updated)
        results = [*flow.layer_nodes, *(head.predictions[0].node for head in heads)]
        reached = union(flow.kernels[node] for node in results if node in training.differentiated)
        self.trained = (updated | reached) or union(flow.kernels.values())
        kernels = union(flow.kernels.values())
        assigned = union(_copied_weight(flow, node, kernels) for node in flow.order)
        shapes = [recorded_shape(node.out()) for node in flow.weights_of(self.trained)]
        # A target network that Python code refreshes shows only in its shapes.
        idle = flow.weights_of(kernels & ~self.trained)
        lookalikes = union(flow.weights[n] for n in idle if recorded_shape(n.out()) in shapes)
        self.copies = assigned & ~updated | lookalikes
        self.overwritten = assigned


def _copied_weight(flow: Flow, node: Node, kernels: int) -> int:
    """Returns the variable, if the node assigns to it from another kernel of its shape."""
    variable = variable_behind(node.inputs[0]) if node.op in op_kinds.ASSIGNMENTS else None
    if variable is None or flow.layers[node] or not (own := flow.weights[variable]):
        return 0
    others = flow.weights[node.inputs[1].node] & kernels & ~own
    shapes = [recorded_shape(other.out()) for other in flow.weights_of(others)] if others else []
    return own if recorded_shape(variable.out()) in shapes else 0


class _Copies:
    """Picks, of several runs through the same weights, the one that suits inference."""

    def __init__(self, flow: Flow) -> None:
        self._flow = flow
        self._position = {node: index for index, node in enumerate(flow.graph)}
        noisy = [n for n in flow.order if n.op in op_kinds.RANDOM or in_training_mode(n)]
        self._disturbed = flow.graph.descendants(
            noisy, through=lambda node: node.op not in op_kinds.ASSIGNMENTS
        )

    def _drawbacks(self, heads: list[Head]) -> tuple[int, ...]:
        sources = self._flow.sources_of(union(head.sources for head in heads))
        nodes = [tensor.node for head in heads for tensor in head.predictions]
        return (
            sum(bool(recorded_shape(source)) for source in sources),  # teacher forcing needs more
            any(node in self._disturbed for node in nodes),
            any(source.op in op_kinds.READERS for source in sources),
            -len(heads),
            min(self._position[node] for node in nodes),
        )

    def best_heads(self, heads: list[Head]) -> list[Head]:
        """Returns one head for each set of kernels, or all the steps of an unrolled one."""
        by_kernels: dict[int, list[Head]] = defaultdict(list)
        for head in heads:
            by_kernels[head.kernels].append(head)
        kept = []
        for alike in by_kernels.values():
            best = min(alike, key=lambda head: self._drawbacks([head]))
            kept += [
                head
                for head in alike
                if (head.evidence == best.evidence and within(best.sources, head.sources))
                or self._restates(head, best)
            ]
        return kept

    def _restates(self, head: Head, best: Head) -> bool:
        """Returns whether the author built the last layer once more, for a result to fetch."""
        is_calm = not any(tensor.node in self._disturbed for tensor in head.predictions)
        return head.evidence is Evidence.UNREAD and head.sources == best.sources and is_calm

    def best_passes(self, passes: list[list[Head]]) -> list[list[Head]]:
        kept: list[tuple[set[int], list[Head]]] = []
        for heads in sorted(passes, key=self._drawbacks):
            kernels = {head.kernels for head in heads}
            if not any(kernels <= others or others <= kernels for others, _ in kept):
                kept.append((kernels, heads))
        return sorted((heads for _, heads in kept), key=lambda heads: self._drawbacks(heads)[-1])


def _sharing_layers(heads: list[Head]) -> Collection[list[Head]]:
    groups: dict[int, list[Head]] = {}
    for head in heads:
        touching = [layers for layers in groups if layers & head.layers]
        members = [member for layers in touching for member in groups.pop(layers)]
        groups[union(touching) | head.layers] = [*members, head]
    return groups.values()


def _network(split: Split, heads: list[Head]) -> Network:
    heads = sorted(heads, key=lambda head: -head.evidence)
    kernels = union(head.kernels for head in heads)
    scopes = [node.name.split("/")[:-1] for node in split.flow.weights_of(kernels)]
    outputs = [tensor for head in heads if not _is_a_draw(head, heads) for tensor in head.outputs]
    shared = takewhile(lambda parts: len(set(parts)) == 1, zip(*scopes, strict=False))
    return Network("/".join(parts[0] for parts in shared), outputs, kernels, heads=heads)


def _is_a_draw(head: Head, heads: list[Head]) -> bool:
    """Returns whether the head only draws from a distribution that other heads describe."""
    describing = [h for h in heads if not h.is_drawn and within(h.layers, head.layers)]
    return head.is_drawn and any(Evidence.UNREAD in (head.evidence, h.evidence) for h in describing)


def _object(network: Network, split: Split, weights: _Weights, unsaved: int) -> None:
    flow, heads = split.flow, network.heads
    is_discriminator = all(head.kernels & split.discriminators.kernels for head in heads)
    has_labels = any(head.evidence is Evidence.TAUGHT for head in heads)
    objections = {
        Objection.UNSAVED: any(flow.weights[tensor.node] & unsaved for tensor in network.outputs),
        Objection.COPY: within(network.kernels, weights.copies)
        or within(network.kernels, weights.overwritten),
        Objection.DISCRIMINATOR: is_discriminator,
        Objection.UNTRAINED: not within(network.kernels, weights.trained),
        Objection.VALUE: all(_is_plain_number(flow, tensor) for tensor in network.outputs),
    }
    network.objections = [objection for objection, holds in objections.items() if holds]
    network.is_rival = not (
        objections[Objection.UNSAVED]
        or objections[Objection.COPY]
        or (is_discriminator and not has_labels)
    )


def is_critic_of(flow: Flow, network: Network, actor: Network) -> bool:
    """Returns whether the network only values the states that the actor sees, or its actions."""
    if actor.objections or Objection.VALUE not in network.objections:
        return False
    own, theirs = (_input_shapes(flow, each) for each in (network, actor))
    return Objection.FOLLOWER in network.objections or (bool(own) and own == theirs)


def _takes_both_ends(flow: Flow, network: Network, other: Network) -> bool:
    """Returns whether the network's inputs have the shapes of the other's inputs and result."""
    own = _input_shapes(flow, network)
    both = sorted([*_input_shapes(flow, other), *_sample_shapes(other.outputs[:1])])
    return len(own) > 1 and own == both


def _input_shapes(flow: Flow, network: Network) -> list[list[int]]:
    return _sample_shapes(flow.sources_of(union(map(flow.data, network.outputs))))


def _sample_shapes(tensors: list[Tensor]) -> list[list[int]]:
    return sorted(shape[1:] for tensor in tensors if (shape := recorded_shape(tensor)))


def _is_plain_number(flow: Flow, tensor: Tensor) -> bool:
    """Returns whether the tensor is one number for each sample, with no activation."""
    linear = skip(tensor, LAYOUT | CLIPS | {"StridedSlice", "Relu"})
    return bool(flow.kernel(linear.node)) and (recorded_shape(linear) or [])[1:] == [1]
