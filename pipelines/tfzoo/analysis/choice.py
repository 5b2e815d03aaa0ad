"""Takes the outputs without a config, where the best are clear."""

from dataclasses import dataclass, replace

from tfzoo.analysis import endpoints
from tfzoo.analysis.families import fitting_family
from tfzoo.analysis.flow import Flow
from tfzoo.analysis.outputs import SIGNED, Candidate, rank_outputs
from tfzoo.errors import TfzooError, listing
from tfzoo.graph import Tensor
from tfzoo.passes import names
from tfzoo.passes.base import Pass, Phase, Report
from tfzoo.passes.draft import Draft

_SERIOUS_SCORE = 2
_CLOSE_SCORE = 1.75
_MOST_OUTPUTS = 12
_PORTS = {
    **dict.fromkeys(endpoints.DECODERS, 3),
    "TopKV2": 2,
}  # of ops whose result is several tensors


@dataclass
class Choice:
    """The ranked candidates for the outputs, and those of them that would be taken."""

    flow: Flow
    candidates: list[Candidate]  # best first
    chosen: list[Candidate]
    doubt: str  # why `chosen` is only a guess; empty where it is clear

    @property
    def outputs(self) -> list[Tensor]:
        first = [candidate.tensor for candidate in self.chosen]
        return [t.node.out(t.port + i) for t in first for i in range(_PORTS.get(t.op, 1))]


@Pass.define("outputs", Phase.PREPARING, exact=True)
def settle_outputs(draft: Draft, report: Report) -> Draft:
    """Takes the outputs that the config names or, where it names none, the clearly best ones."""
    named = [names.require(draft, name, "outputs") for name in draft.config.outputs]
    return replace(draft, outputs=list(dict.fromkeys(named)) or _choose_outputs(draft, report))


def _choose_outputs(draft: Draft, report: Report) -> list[Tensor]:
    choice = choose(draft)
    family = fitting_family(draft.graph.nodes)
    if family and choice.flow.trained:
        raise TfzooError(
            f"This is a training graph of the family {family}, whose settings for inference the "
            f"graph does not show. Add model={family}, or name the outputs in model.outputs."
        )
    if choice.doubt:
        lines = [f"  {candidate.tensor}: {candidate.why}" for candidate in choice.candidates[:8]]
        example = choice.candidates[0].tensor.node.name if lines else "NAME"
        raise TfzooError(
            "\n".join([f"The outputs are not clear: {choice.doubt}.", *lines])
            + f"\nName them, as in 'model.outputs=[{example}]'. `tfzoo inspect` tells more."
        )
    report.chose(f"Chose the outputs {listing(choice.outputs, _MOST_OUTPUTS)}.")
    if family:
        report.note(f"This looks like the family {family}; model={family} does more for it.")
    return choice.outputs


def choose(draft: Draft) -> Choice:
    flow = Flow(draft.graph)
    candidates = rank_outputs(draft, flow)
    if signed := [candidate for candidate in candidates if SIGNED in candidate.reasons]:
        return Choice(flow, candidates, signed, "")
    exported = [c for c in candidates if {endpoints.FINAL, endpoints.NAMED} <= set(c.reasons)]
    if not flow.trained and (exported := [c for c in exported if c.tensor.op == "Identity"]):
        return Choice(flow, _first(exported, candidates), exported, "")

    serious = [candidate for candidate in candidates if candidate.score > _SERIOUS_SCORE]
    heads = _heads(flow, serious)
    chosen = [c for c in serious if any(c is head or _goes_with(flow, c, head) for head in heads)]
    layers = [flow.layers[head.tensor.node] for head in heads]
    doubt = ""
    if not heads:
        doubt = "no tensor stands out as the result of a network"
    elif not all(bits & layers[0] for bits in layers):
        doubt = "the graph holds several separate networks"
    elif len(chosen) > _MOST_OUTPUTS:
        doubt = "the network has many loose ends"
    return Choice(flow, _first(heads, candidates), chosen, doubt)


def _heads(flow: Flow, candidates: list[Candidate]) -> list[Candidate]:
    """Returns the best candidate for each set of kernels that no further network continues."""
    best: dict[int, Candidate] = {}
    for candidate in candidates:
        best.setdefault(flow.kernels[candidate.tensor.node], candidate)
    heads = [
        head
        for kernels, head in best.items()
        if not any(kernels != other and kernels & other == kernels for other in best)
    ]
    return [head for head in heads if not _compares_with(flow, head, heads[0])]


def _compares_with(flow: Flow, candidate: Candidate, best: Candidate) -> bool:
    """Returns whether it is a loss's term that sets the best result's input against another."""
    inputs, fewer = flow.data(candidate.tensor), flow.data(best.tensor)
    return endpoints.TRAINED in candidate.reasons and inputs != fewer and inputs & fewer == fewer


def _goes_with(flow: Flow, candidate: Candidate, head: Candidate) -> bool:
    """Returns whether the candidate belongs with the head, as logits do with their softmax."""
    same_copy = flow.layers[candidate.tensor.node] == flow.layers[head.tensor.node]
    return same_copy and candidate.score >= head.score - _CLOSE_SCORE


def _first(best: list[Candidate], candidates: list[Candidate]) -> list[Candidate]:
    return [*best, *(candidate for candidate in candidates if candidate not in best)]
