"""Rank the tensors that could be the model's outputs, by structure."""

from dataclasses import dataclass, field

from tfzoo.analysis.flow import Flow, union
from tfzoo.errors import TfzooError, listing
from tfzoo.fixes.work import Work, reads_data
from tfzoo.graph import Node, Tensor, ops
from tfzoo.graph.statistics import in_training_mode
from tfzoo.ports import split_name

# What a loss, a metric or a picture for a summary does to a prediction before using it.
_PREPARATION = (
    ops.IDENTITIES
    | ops.RESHAPES
    | ops.SELECTS
    | ops.DIVISIONS
    | ops.named(
        "Log Log1p LogSoftmax Neg Abs Exp Square SquaredDifference Sqrt Pow Sub Cast Minimum "
        "Maximum Greater GreaterEqual Less LessEqual Equal Slice StridedSlice Gather GatherV2 "
        "GatherNd Pack ConcatV2 Sum Mean Max Min Round Softplus"
    )
)
_SCALING = ops.ADDS | {"Mul"}
_LEFTOVERS = ops.SWITCHES | ops.ENTERS | ops.BACK_EDGES | {"LoopCond", "TensorArrayWriteV3"}
_ACTIVATIONS = ops.named("Softmax Sigmoid Tanh")
_SEVERAL_RESULTS = {"CTCGreedyDecoder": 3, "CTCBeamSearchDecoder": 3, "TopKV2": 2}
_TRAINING_COLLECTIONS = ("summaries", "losses", "update_ops", "train_op", "regularization_losses")


@dataclass
class Candidate:
    tensor: Tensor
    score: float = 0.0
    reasons: list[str] = field(default_factory=list)
    chosen: bool = False

    def add(self, points: float, reason: str) -> None:
        if reason not in self.reasons:
            self.score += points
            self.reasons.append(reason)


@dataclass
class Ranking:
    flow: Flow
    candidates: list[Candidate]  # best first
    doubt: str = ""  # why the best are not clear

    @property
    def best(self) -> list[Tensor]:
        chosen = [candidate.tensor for candidate in self.candidates if candidate.chosen]
        return [
            t.node.out(t.port + i) for t in chosen for i in range(_SEVERAL_RESULTS.get(t.op, 1))
        ]


def choose_outputs(work: Work) -> list[Tensor]:
    ranking = rank_outputs(work)
    if ranking.doubt:
        lines = [f"  {c.tensor}: {'; '.join(c.reasons)}" for c in ranking.candidates[:8]]
        example = ranking.candidates[0].tensor.node.name if lines else "NAME"
        raise TfzooError(
            "\n".join([f"The outputs are not clear: {ranking.doubt}.", *lines])
            + f"\nName them, as in 'model.outputs=[{example}]'. `tfzoo inspect` tells more."
        )
    work.notes.append(f"Chose the outputs {listing(ranking.best, 20)}.")
    return ranking.best


def rank_outputs(work: Work) -> Ranking:
    flow = Flow(work.graph)
    found = _ends(flow)
    signature = _signature_outputs(work)
    for tensor in signature:
        found.setdefault(tensor, Candidate(tensor)).add(100, "is in the serving signature")
        found[tensor].chosen = True
    for collection, tensor in _collected(work):
        if tensor in found:
            found[tensor].add(0.5, f"is in the collection {collection!r}")
    _weigh(flow, list(found.values()))
    ranking = Ranking(flow, sorted(found.values(), key=lambda candidate: -candidate.score))
    if not signature:
        _choose(ranking)
        ranking.candidates.sort(key=lambda candidate: (not candidate.chosen, -candidate.score))
    return ranking


def _ends(flow: Flow) -> dict[Tensor, Candidate]:
    """Where the model's own computation stops, and why."""
    graph, found = flow.graph, {}

    def note(tensor: Tensor, points: float, reason: str) -> None:
        found.setdefault(tensor, Candidate(tensor)).add(points, reason)

    for node in flow.order:
        if node not in flow.model or node.op in _LEFTOVERS:
            continue
        readers = graph.consumers(node)
        if any(reader in flow.model for reader in readers):
            continue
        uses = [r for r in readers if r not in flow.machinery and r.op not in ops.SHAPE_READERS]
        if not readers and not node.readers:
            if node.op in ops.EXITS or (node.inputs and node.inputs[0].op in ops.SWITCHES):
                note(node.out(), -2, "is left unused by a loop or a branch")
            else:
                note(node.out(), 2, "is a final result that nothing else reads")
        elif any(reader in flow.critics for reader in uses):
            continue
        elif any(reader.op not in ops.ASSIGNMENTS for reader in uses):
            if node.out().dtype.is_float:
                note(_prediction(flow, node), 1.5, "feeds the loss or a metric")
            else:
                note(node.out(), 0, "is a decision that a metric reads")
        elif any(reader.op.endswith("Summary") for reader in readers):
            note(_prediction(flow, node), -1, "is shown in a summary")
    for layer in flow.reentries:
        for tensor in layer.inputs:
            if flow.layers[tensor.node] and tensor.node not in flow.critics:
                note(_generated(flow, tensor), 4, "is fed to a network that also takes real data")
    return found


def _computed(flow: Flow, node: Node) -> list[Tensor]:
    return list(dict.fromkeys(t for t in node.inputs if flow.layers.get(t.node)))


def _prediction(flow: Flow, node: Node) -> Tensor:
    """Back from a loss's first steps to the tensor that they start from."""
    tensor = node.out()
    while (operands := _computed(flow, tensor.node)) and _prepares(flow, tensor.node):
        if len({flow.layers[operand.node] for operand in operands}) > 1:
            break
        tensor = operands[0]
    return tensor


def _prepares(flow: Flow, node: Node) -> bool:
    if node.op in _SCALING:  # by a plain number, as opposed to a bias or a skip connection
        return any(not flow.data(t) and not flow.weights[t.node] for t in node.inputs)
    return node.op in _PREPARATION


def _generated(flow: Flow, tensor: Tensor) -> Tensor:
    """Back from a critic's first layer, over its padding and scaling, to the network's result."""
    for node in reversed(flow.graph.ancestors([tensor], controls=False, stop=reads_data)):
        if flow.layers[node] == flow.layers[tensor.node] and node.op in _ACTIVATIONS:
            return node.out()
    while tensor.op in ("Pad", "MirrorPad", "ConcatV2") and _computed(flow, tensor.node):
        tensor = _computed(flow, tensor.node)[0]
    return _prediction(flow, tensor.node)


def _weigh(flow: Flow, candidates: list[Candidate]) -> None:
    depths = {id(c): flow.kernels.get(c.tensor.node, 0).bit_count() for c in candidates}
    deepest = max(depths.values(), default=0) or 1
    judged = union(flow.kernel(node) for node in flow.layer_nodes if node in flow.critics)
    position = {node: index for index, node in enumerate(flow.graph)}
    training = [n for n in flow.order if n.op in ops.RANDOM or in_training_mode(n)]
    disturbed = flow.graph.descendants(training, through=lambda n: n.op not in ops.ASSIGNMENTS)
    for candidate in candidates:
        tensor, depth = candidate.tensor, depths[id(candidate)]
        candidate.add(4 * depth / deepest, f"comes after {depth} layers")
        if tensor.op in _ACTIVATIONS:
            candidate.add(0.5, f"is a {tensor.op}")
        if not tensor.dtype.is_float:
            candidate.add(-1, f"is {tensor.dtype}")
        kernels = flow.kernels.get(tensor.node, 0)
        if _is_critic(candidate, kernels, judged):
            candidate.add(-8, "judges another network's result")
        copies = [
            other.tensor.node
            for other in candidates
            if flow.kernels.get(other.tensor.node) == kernels
            and flow.layers.get(other.tensor.node) != flow.layers.get(tensor.node)
        ]
        if tensor.node in disturbed and any(copy not in disturbed for copy in copies):
            candidate.add(-3, "has dropout or batch statistics, and a copy of it has not")
        elif any(
            position[copy] < position[tensor.node]
            and (copy in disturbed) == (tensor.node in disturbed)
            for copy in copies
        ):
            candidate.add(-0.25, "is a later copy with the same weights")


def _is_critic(candidate: Candidate, kernels: int, judged: int) -> bool:
    generates = any("real data" in reason for reason in candidate.reasons)
    return bool(kernels) and kernels & judged == kernels and not generates


def _choose(ranking: Ranking) -> None:
    """Take the best of each head, if all heads belong to one network."""
    flow = ranking.flow
    serious = [candidate for candidate in ranking.candidates if candidate.score > 2]
    heads: dict[int, Candidate] = {}
    for candidate in serious:
        heads.setdefault(flow.kernels[candidate.tensor.node], candidate)
    heads = {
        kernels: best
        for kernels, best in heads.items()
        if not any(kernels != other and kernels & other == kernels for other in heads)
    }
    for best in heads.values():
        for candidate in serious:
            same_copy = flow.layers[candidate.tensor.node] == flow.layers[best.tensor.node]
            final = not candidate.tensor.node.readers and candidate.score > best.score - 2
            candidate.chosen |= candidate is best or (same_copy and final)
    layers = [flow.layers[best.tensor.node] for best in heads.values()]
    if not heads:
        ranking.doubt = "no tensor stands out as the result of a network"
    elif not all(bits & layers[0] for bits in layers):
        ranking.doubt = "the graph holds several separate networks"
    elif len(ranking.best) > 12:
        ranking.doubt = "the network has many loose ends"


def _signature_outputs(work: Work) -> list[Tensor]:
    signatures = work.meta.signature_def
    usable = [key for key in signatures if not key.startswith("__")]
    key = (
        "serving_default" if "serving_default" in usable else usable[0] if len(usable) == 1 else ""
    )
    names = sorted(info.name for info in signatures[key].outputs.values()) if key else []
    return [work.graph.tensor(name) for name in names if split_name(name)[0] in work.graph]


def _collected(work: Work) -> list[tuple[str, Tensor]]:
    return [
        (collection, work.graph.tensor(name))
        for collection, listed in sorted(work.meta.collection_def.items())
        if collection not in _TRAINING_COLLECTIONS and len(listed.node_list.value) < 8
        for name in listed.node_list.value
        if split_name(name)[0] in work.graph
    ]
