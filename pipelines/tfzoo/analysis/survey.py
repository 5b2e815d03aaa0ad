"""All that a graph tells of its networks and their ends, before anything is chosen."""

from collections.abc import Iterator

from tfzoo.analysis import companions, parts
from tfzoo.analysis.endpoints import Reason, find_ends
from tfzoo.analysis.flow import Flow, union, within
from tfzoo.analysis.heads import Evidence, find_heads
from tfzoo.analysis.loss import Split
from tfzoo.analysis.networks import Network, find_networks
from tfzoo.analysis.predictions import Predictions, is_named
from tfzoo.graph import Tensor, op_kinds
from tfzoo.passes.draft import Draft
from tfzoo_runtime.ports import split_name

_TRAINING_COLLECTIONS = ("summaries", "losses", "update_ops", "train_op", "regularization_losses")
_MOST_IN_A_COLLECTION = 8


class Survey:
    """A graph's networks, best first, and the reasons for each tensor that could be an output."""

    def __init__(self, draft: Draft) -> None:
        self.flow = flow = Flow(draft.graph)
        self.split = split = Split(flow)
        self._predictions = predictions = Predictions(split)
        self.trails = predictions.trails
        self.ends = find_ends(split, predictions)
        last = split.model - split.hidden
        self._add([t for t in _collected(draft) if t.node in last], Reason.COLLECTED)

        heads = find_heads(split, predictions, self.ends)
        self.networks = find_networks(split, heads, _unsaved(draft, flow))
        for network in self.networks:
            self._complete(network)
        if self.networks:
            best = self.networks[0]
            found = parts.encoder_and_decoder(flow, best)
            if found and not found[0].is_rival:
                best.outputs = list(
                    dict.fromkeys(best.outputs + self._add(found[0].outputs, Reason.CODE))
                )
            found += parts.tower_or_pair(flow, predictions, self.ends, best)
            taken = {network.name for network in self.networks}
            self.networks[1:1] = [part for part in found if part.name not in taken]
        self.declared = self._add(_signature_outputs(draft), Reason.SIGNED) or self._exported()

    def candidates(self) -> list[Tensor]:
        """Returns the networks' outputs, and then the other ends by their weightiest reason."""
        order = list(Reason)
        others = sorted(self.ends, key=lambda tensor: min(map(order.index, self.ends[tensor])))
        return [*(tensor for network in self.networks for tensor in network.outputs), *others]

    def why(self, tensor: Tensor) -> str:
        """Returns the reasons for the tensor, and those against its network."""
        clauses = [reason.value for reason in Reason if reason in self.ends.get(tensor, ())]
        network = next((each for each in self.networks if tensor in each.outputs), None)
        if network and network.objections and len(self.networks) > 1:
            clauses.append(f"its network {network.why}")
        return "; ".join(clauses)

    def _add(self, tensors: list[Tensor], reason: Reason) -> list[Tensor]:
        for tensor in tensors:
            self.ends.setdefault(tensor, set()).add(reason)
        return tensors

    def _complete(self, network: Network) -> None:
        flow, outputs = self.flow, network.outputs
        more = self._add(companions.crf_tensors(self.split, outputs), Reason.DECODING)
        more += self._add(companions.final_states(flow, outputs), Reason.STATE)
        first = self._add(companions.embeddings(flow, self._predictions, outputs), Reason.EMBEDDING)
        for head in network.heads:
            first += self._add(companions.wholes(flow, head.predictions), Reason.WHOLE)
            for prediction in head.predictions if head.evidence is Evidence.PENALISED else ():
                first += self._add(companions.factors(flow, prediction), Reason.FACTOR)
        network.outputs = list(dict.fromkeys([*first, *outputs, *more]))
        network.cuts = [t for t in flow.baked if flow.data(t) & union(map(flow.data, outputs))]
        network.cuts += parts.share_of_the_batch(flow, network)

    def _exported(self) -> list[Tensor]:
        """Returns the results that an exporter named, or for which it froze the graph."""
        flow = self.flow
        if flow.trained or not (self.networks or flow.frozen):
            return []
        if not self.networks:  # its weights are in a form that no layer is known by, as quantised
            ends = [node.out() for node in flow.order if not node.readers and node.inputs]
            return self._add([end for end in ends if flow.data(end)], Reason.FINAL)
        # A count of detections depends on the layers by a shape alone.
        after_layers = flow.graph.descendants(flow.layer_nodes) - self.split.loss - flow.machinery
        named = [n.out() for n in flow.order if n in after_layers and not n.readers and is_named(n)]
        if not any(tensor.op == "Identity" for tensor in named):
            return []
        kernels = union(flow.kernels[tensor.node] for tensor in named)
        heads = [head for network in self.networks for head in network.heads]
        deepest = max(heads, key=lambda head: (head.evidence, head.kernels.bit_count()))
        if not within(deepest.kernels, kernels):
            return []
        return self._add(self._add(named, Reason.FINAL), Reason.NAMED)


def _unsaved(draft: Draft, flow: Flow) -> int:
    saved = draft.variables.entries
    variables = [node for node in flow.weight_nodes if node.op in op_kinds.VARIABLES]
    lacking = [node for node in variables if draft.variables.saved(node).key not in saved]
    return union(flow.weights[node] for node in lacking) if len(lacking) < len(variables) else 0


def _signature_outputs(draft: Draft) -> list[Tensor]:
    signatures = draft.meta_graph.signature_def
    keys = [key for key in signatures if not key.startswith("__")]
    keys = ["serving_default"] if "serving_default" in keys else keys
    names = sorted({info.name for key in keys for info in signatures[key].outputs.values()})
    return [draft.graph.tensor(name) for name in names if split_name(name)[0] in draft.graph]


def _collected(draft: Draft) -> Iterator[Tensor]:
    for collection, listed in sorted(draft.meta_graph.collection_def.items()):
        names = listed.node_list.value
        if collection not in _TRAINING_COLLECTIONS and len(names) < _MOST_IN_A_COLLECTION:
            yield from (draft.graph.tensor(n) for n in names if split_name(n)[0] in draft.graph)
