"""Takes the outputs where the config names none, and says where the graph does not settle them."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from tfzoo.analysis import companions
from tfzoo.analysis.families import fitting_family
from tfzoo.analysis.flow import Flow, union, within
from tfzoo.analysis.heads import Evidence
from tfzoo.analysis.loss import DECODERS
from tfzoo.analysis.networks import Network, Objection, is_critic_of
from tfzoo.analysis.survey import Survey
from tfzoo.config.model import InputConfig
from tfzoo.graph import Tensor, op_kinds
from tfzoo.graph.shapes import recorded_shape
from tfzoo.passes import names
from tfzoo.passes.base import Pass, Phase, Report
from tfzoo.passes.draft import Draft
from tfzoo.records.doubt import Alternative, Doubt
from tfzoo_runtime.errors import TfzooError, listing

UNCLEAR = "The outputs are not clear: no tensor stands out as the result of a network."
_KIND = "outputs"
_NAME_THEM = "model.outputs; `tfzoo inspect` lists the candidates."
_MOST_OUTPUTS = 12
_MOST_NETWORKS = 8
# These only order networks; they do not speak against one that stands alone.
_MARKS_A_CRITIC = {Objection.VALUE, Objection.FOLLOWER}
_NO_CAUSE_FOR_DOUBT = {*_MARKS_A_CRITIC, Objection.UNSAVED}
# The results of these ops are several tensors.
_PORTS = {**dict.fromkeys(DECODERS, 3), "TopKV2": 2}


@dataclass
class Choice:
    """The outputs that a run with no config would take, and what speaks against them."""

    networks: list[Network] = field(default_factory=list)
    results: list[Tensor] = field(default_factory=list)
    doubts: list[Doubt] = field(default_factory=list)

    @property
    def outputs(self) -> list[Tensor]:
        ports = (t.node.out(t.port + i) for t in self.results for i in range(_PORTS.get(t.op, 1)))
        return list(dict.fromkeys(ports))

    @property
    def cuts(self) -> list[InputConfig]:
        """These inner tensors become inputs, each for one sample."""
        tensors = dict.fromkeys(tensor for network in self.networks for tensor in network.cuts)
        shapes = {str(tensor): recorded_shape(tensor) for tensor in tensors}
        return [InputConfig(name, shape and [1, *shape[1:]]) for name, shape in shapes.items()]


@Pass.define("outputs", Phase.PREPARING, exact=True)
def settle_outputs(draft: Draft, report: Report) -> Draft:
    """Takes the outputs that the config names or, where it names none, the best ones."""
    config, wanted = draft.config, draft.wanted_outputs
    if config.network and wanted and not config.family:
        raise TfzooError("model.network and model.outputs both choose the outputs. Set only one.")
    if wanted and not config.network:
        named = [names.require(draft, name, "outputs") for name in wanted]
        return replace(draft, outputs=list(dict.fromkeys(named)))

    survey = Survey(draft)
    family = None if config.family else fitting_family(draft.graph.nodes)
    if family and survey.flow.trained and not config.network:
        raise TfzooError(
            f"This is a training graph of the family {family}, whose settings for inference the "
            f"graph does not show. Add model={family}, or name the outputs in model.outputs."
        )
    choice = choose(survey, config.network)
    if not choice.results:
        raise TfzooError(
            f"{UNCLEAR} Name them, as in 'model.outputs=[NAME]'. `tfzoo inspect` tells more, and "
            "with `--tensors PATTERN` it lists tensors."
        )
    report.chose(f"Chose the outputs {listing(choice.outputs, _MOST_OUTPUTS)}.")
    if family:
        report.note(f"This looks like the family {family}; model={family} does more for it.")
    for doubt in choice.doubts:
        report.ask(doubt)
    return with_choice(draft, choice, report)


def with_choice(draft: Draft, choice: Choice, report: Report | None = None) -> Draft:
    """Returns the draft with the chosen outputs, and the inner inputs that they call for."""
    if choice.cuts and not draft.wanted_inputs:
        draft = draft.with_inputs(choice.cuts)
        if report:
            report.chose(f"Chose the inputs {listing(cut.tensor for cut in choice.cuts)}.")
    return replace(draft, outputs=choice.outputs)


@Pass.define("required_inputs", Phase.INFERENCE, exact=True)
def require_inputs(draft: Draft, report: Report) -> None:
    """Refuses a result that takes nothing, as it would only repeat the training data's answers.

    Outputs that the user names and no weight reaches, such as a detector's anchors, are a table.
    """
    if draft.inputs:
        return
    learned = op_kinds.VARIABLES | op_kinds.LAYERS | op_kinds.RANDOM
    if draft.config.outputs and not any(node.op in learned for node in draft.path()):
        return
    baked = Flow(draft.graph.copy(draft.outputs)).baked
    example = baked[0].node.name if baked else "NAME"
    raise TfzooError(
        f"The outputs {listing(draft.outputs)} depend on no input: what they are computed from is "
        "part of the graph. Name the tensor at which data enters, as in "
        f"'model.inputs=[{{tensor: {example}}}]', or name other outputs."
    )


def choose(survey: Survey, wanted: str | None = None) -> Choice:
    """Returns the network of that name or, without a name, what the graph speaks for."""
    if wanted:
        network = _named(survey, wanted)
        return Choice([network], network.outputs)
    if survey.declared:
        return Choice(results=survey.declared)
    if not survey.networks:
        return Choice()

    best = survey.networks[0]
    taken = [best, *(each for each in survey.networks[1:] if _comes_with(survey.flow, each, best))]
    choice = Choice(taken, list(dict.fromkeys(t for network in taken for t in network.outputs)))
    choice.doubts = list(_doubts(survey, choice))
    return choice


def _comes_with(flow: Flow, network: Network, best: Network) -> bool:
    """Returns whether the network is as plausible a result, and needs no further input."""
    is_plausible = network.rank == best.rank or set(network.objections) <= _MARKS_A_CRITIC
    own, shared = (_sources(flow, each.outputs) for each in (network, best))
    is_fed_alike = within(own, shared) and set(network.cuts) <= set(best.cuts)
    return is_plausible and is_fed_alike and (network.rank == best.rank or network.is_rival)


def _sources(flow: Flow, tensors: list[Tensor]) -> int:
    return union(map(flow.data, tensors))


def _named(survey: Survey, wanted: str) -> Network:
    for network in survey.networks:
        if network.name == wanted:
            return network
    known = listing((network.name for network in survey.networks), _MOST_NETWORKS)
    cure = f"It has {known}." if known else f"Name the outputs in {_NAME_THEM}"
    raise TfzooError(f"model.network: the graph has no network {wanted!r}. {cure}")


def _doubts(survey: Survey, choice: Choice) -> Iterator[Doubt]:
    flow, best = survey.flow, choice.networks[0]
    others = [each for each in survey.networks if each.is_rival and each not in choice.networks]
    if rivals := [each for each in others if not is_critic_of(flow, each, best)]:
        names = listing(network.name for network in (*choice.networks, *rivals))
        text = f"The graph holds several networks that could each be the model: {names}."
        alternatives = [_answer(Choice([each], each.outputs)) for each in rivals[:_MOST_NETWORKS]]
        yield Doubt.between(_KIND, text, [_answer(choice), *alternatives])
    elif weakness := _weakness(survey, choice):
        yield Doubt.between(_KIND, weakness, [_answer(choice)], f"Or name others in {_NAME_THEM}")


def _answer(choice: Choice) -> Alternative:
    """Returns the settings that ask for this choice."""
    if len(choice.networks) == 1:
        meaning = f"gives {listing(choice.outputs, 3)}"
        return Alternative.of(meaning, {"model.network": choice.networks[0].name})
    inputs = {"model.inputs": choice.cuts} if choice.cuts else {}
    settings = {"model.outputs": [str(tensor) for tensor in choice.outputs], **inputs}
    return Alternative.of(listing(network.name for network in choice.networks), settings)


def _weakness(survey: Survey, choice: Choice) -> str | None:
    """Returns a sentence on why the only network may not be what its authors use."""
    flow, best = survey.flow, choice.networks[0]
    if set(best.objections) - _NO_CAUSE_FOR_DOUBT:
        return f"The network {best.name} {best.why}."
    if len(best.outputs) > _MOST_OUTPUTS:
        return f"The network has {len(best.outputs)} loose ends, and few may be meant."
    if all(head.evidence is Evidence.INCIDENTAL for head in best.heads) and not flow.frozen:
        return f"Nothing shows that {listing(choice.results)} is more than a hidden layer."
    if products := _products_with_other_inputs(flow, best):
        return (
            f"No label shows whether {listing(products, 3)} is the result, or a term of the loss."
        )
    if left_out := _left_out(survey, best):
        return f"The outputs do not use the trained weights {listing(left_out, 3)}."
    return None


def _products_with_other_inputs(flow: Flow, network: Network) -> list[Tensor]:
    """Returns the predictions of a loss without labels that need more inputs than their factors.

    Any other product is simply given beside its factors.
    """
    heads = [head for head in network.heads if head.evidence is Evidence.PENALISED]
    factors = {t: companions.factors(flow, t) for head in heads for t in head.predictions}
    return [
        product
        for product, found in factors.items()
        if found and not within(flow.data(product), _sources(flow, found))
    ]


def _left_out(survey: Survey, best: Network) -> list[str]:
    """Returns the trained kernels that belong to no network, and that do more than train one."""
    flow, split = survey.flow, survey.split
    outputs = [tensor for network in survey.networks for tensor in network.outputs]
    used = union(flow.weights[tensor.node] for tensor in outputs) | split.discriminators.kernels
    trained = [layer for layer in flow.layer_nodes if layer in flow.training.differentiated]
    used |= union(flow.kernels[layer] for layer in trained if layer in split.discriminators.nodes)
    # The labels that a head predicts may also pick class centres, or mask a capsule's decoder.
    taught = [
        t for head in best.heads if head.evidence is Evidence.TAUGHT for t in head.predictions
    ]
    layers = union(flow.layers[tensor.node] for tensor in taught)
    scoring = flow.graph.descendants(
        taught, through=lambda n: within(flow.layers.get(n, -1), layers)
    )
    labels = union(flow.data(node.out()) for node in scoring) & split.labels
    used |= union(flow.kernel(layer) for layer in trained if flow.data(layer.out()) & labels)
    left = flow.weights_of(union(map(flow.kernel, trained)) & ~used)
    return [node.name for node in left if node in flow.training.updated]
