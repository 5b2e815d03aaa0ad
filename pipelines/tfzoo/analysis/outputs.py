"""Ranks the tensors that could be the model's outputs, by structure."""

from dataclasses import dataclass, field

from tfzoo.analysis import endpoints
from tfzoo.analysis.endpoints import Reason
from tfzoo.analysis.flow import Flow, union
from tfzoo.graph import Tensor, op_kinds
from tfzoo.graph.shapes import recorded_shape
from tfzoo.graph.statistics import in_training_mode
from tfzoo.passes.draft import Draft
from tfzoo.ports import split_name

SIGNED = Reason(100, "is in the serving signature")
_JUDGES = Reason(-8, "judges another network's result")
_DISTURBED = Reason(-3, "has dropout or batch statistics, and a copy of it has not")
_UNSAVED = Reason(-8, "needs variables that the checkpoint lacks")
_LABELLED = Reason(-3, "needs more inputs than another result of the same weights")
_LATER = Reason(-0.25, "is a later copy with the same weights")
_TRAINING_COLLECTIONS = ("summaries", "losses", "update_ops", "train_op", "regularization_losses")
_MOST_IN_A_COLLECTION = 8


@dataclass
class Candidate:
    """A tensor that could be an output, with the reasons for and against it."""

    tensor: Tensor
    reasons: list[Reason] = field(default_factory=list)

    @property
    def score(self) -> float:
        return sum(reason.points for reason in self.reasons)

    @property
    def why(self) -> str:
        return "; ".join(reason.text for reason in self.reasons)


def rank_outputs(draft: Draft, flow: Flow) -> list[Candidate]:
    """Returns the candidates for the model's outputs, best first."""
    found: dict[Tensor, Candidate] = {}
    signed = [(tensor, SIGNED) for tensor in _signature_outputs(draft)]
    for tensor, reason in [*signed, *endpoints.fetchable_ends(flow)]:
        candidate = found.setdefault(tensor, Candidate(tensor))
        if reason not in candidate.reasons:
            candidate.reasons.append(reason)
    for candidate in found.values():
        # Being used in several ways makes it no more of an output than the best of them does.
        best, *others = sorted(candidate.reasons, reverse=True)
        candidate.reasons = [best, *(reason._replace(points=0) for reason in others)]
    for collection, tensor in _collected(draft):
        if tensor in found:
            found[tensor].reasons.append(Reason(0.5, f"is in the collection {collection!r}"))
    candidates = list(found.values())
    _weigh_each(flow, candidates)
    _weigh_copies(flow, candidates)
    _weigh_needs(draft, flow, candidates)
    return sorted(candidates, key=lambda candidate: -candidate.score)


def _weigh_each(flow: Flow, candidates: list[Candidate]) -> None:
    deepest = max((flow.depth(candidate.tensor) for candidate in candidates), default=0) or 1
    judged = union(flow.kernel(node) for node in flow.layer_nodes if node in flow.critics)
    for candidate in candidates:
        tensor, reasons = candidate.tensor, candidate.reasons
        depth = flow.depth(tensor)
        reasons.append(Reason(4 * depth / deepest, f"depends on {depth} kernels"))
        if tensor.op in endpoints.ACTIVATIONS:
            reasons.append(Reason(0.5, f"is a {tensor.op}"))
        if endpoints.is_named(tensor.node):
            reasons.append(endpoints.NAMED)
        if not tensor.dtype.is_float:
            reasons.append(Reason(-1, f"is {tensor.dtype}"))
        kernels = flow.kernels.get(tensor.node, 0)
        if kernels and kernels & judged == kernels and endpoints.GENERATED not in reasons:
            reasons.append(_JUDGES)


def _weigh_copies(flow: Flow, candidates: list[Candidate]) -> None:
    """Marks down all but the first plain one of several towers or shared-weight copies."""
    position = {node: index for index, node in enumerate(flow.graph)}
    training = [node for node in flow.order if node.op in op_kinds.RANDOM or in_training_mode(node)]
    disturbed = flow.graph.descendants(training, through=lambda n: n.op not in op_kinds.ASSIGNMENTS)
    nodes = [candidate.tensor.node for candidate in candidates]
    for node, candidate in zip(nodes, candidates, strict=True):
        copies = [
            other
            for other in nodes
            if flow.kernels.get(other) == flow.kernels.get(node)
            and flow.layers.get(other) != flow.layers.get(node)
        ]
        alike = [copy for copy in copies if (copy in disturbed) == (node in disturbed)]
        if node in disturbed and len(alike) < len(copies):
            candidate.reasons.append(_DISTURBED)
        elif any(position[copy] < position[node] for copy in alike):
            candidate.reasons.append(_LATER)


def _weigh_needs(draft: Draft, flow: Flow, candidates: list[Candidate]) -> None:
    saved = draft.variables.entries
    variables = (node for node in flow.order if node.op in op_kinds.VARIABLES)
    unsaved = union(flow.weights[v] for v in variables if draft.variables.saved(v).key not in saved)
    # Labels that index a table of weights, as in a CRF's likelihood, pass for a layer's input.
    indices = union(
        flow.data(t) for t in flow.sources if t.dtype.startswith("int") and recorded_shape(t)
    )
    needs = [(flow.weights.get(c.tensor.node, 0), flow.data(c.tensor)) for c in candidates]
    whole = union(weights for weights, _ in needs) & ~unsaved
    for candidate, (weights, inputs) in zip(candidates, needs, strict=True):
        if weights & unsaved and whole:
            candidate.reasons.append(_UNSAVED)
        if endpoints.TRAINED in candidate.reasons and any(
            others == weights and fewer & inputs == fewer and inputs & ~fewer & indices
            for others, fewer in needs
        ):
            candidate.reasons.append(_LABELLED)


def _signature_outputs(draft: Draft) -> list[Tensor]:
    signatures = draft.meta_graph.signature_def
    keys = [key for key in signatures if not key.startswith("__")]
    keys = ["serving_default"] if "serving_default" in keys else keys
    names = sorted(info.name for key in keys for info in signatures[key].outputs.values())
    return [draft.graph.tensor(name) for name in names if split_name(name)[0] in draft.graph]


def _collected(draft: Draft) -> list[tuple[str, Tensor]]:
    return [
        (collection, draft.graph.tensor(name))
        for collection, listed in sorted(draft.meta_graph.collection_def.items())
        if collection not in _TRAINING_COLLECTIONS
        and len(listed.node_list.value) < _MOST_IN_A_COLLECTION
        for name in listed.node_list.value
        if split_name(name)[0] in draft.graph
    ]
