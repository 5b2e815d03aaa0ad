"""Takes the outputs where the config names none, and says where the graph does not settle them."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from tfzoo.analysis import companions
from tfzoo.analysis.families import fitting_family
from tfzoo.analysis.flow import Flow, union
from tfzoo.analysis.heads import Evidence
from tfzoo.analysis.loss import DECODERS
from tfzoo.analysis.networks import Network, Objection
from tfzoo.analysis.survey import Survey
from tfzoo.config.model import InputConfig
from tfzoo.graph import Tensor
from tfzoo.graph.shapes import recorded_shape
from tfzoo.passes import names
from tfzoo.passes.base import Pass, Phase, Report
from tfzoo.passes.draft import Draft
from tfzoo.records.doubt import Doubt
from tfzoo_runtime.errors import TfzooError, listing

_KIND = "outputs"
_NAME_THEM = "Name the outputs in model.outputs; `tfzoo inspect` lists the candidates."
_MOST_OUTPUTS = 12
_MOST_NETWORKS = 8
# These only order networks; they do not speak against one that stands alone.
_NO_CAUSE_FOR_DOUBT = {Objection.VALUE, Objection.FOLLOWER, Objection.UNSAVED}
# The results of these ops are several tensors.
_PORTS = {**dict.fromkeys(DECODERS, 3), "TopKV2": 2}


@dataclass
class Choice:
    """The outputs that a run with no config would take, and what speaks against them."""

    networks: list[Network] = field(default_factory=list)
    results: list[Tensor] = field(default_factory=list)
    doubts: list[Doubt] = field(default_factory=list)
    obstacle: str = ""  # why not even a guess can be made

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
    if choice.obstacle:
        raise TfzooError(_unclear(survey, choice))
    report.chose(f"Chose the outputs {listing(choice.outputs, _MOST_OUTPUTS)}.")
    if family:
        report.note(f"This looks like the family {family}; model={family} does more for it.")
    for doubt in choice.doubts:
        report.doubt(doubt.kind, doubt.text, doubt.cure)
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
    """Refuses a result that takes nothing, as it would only repeat the training data's answers."""
    if draft.inputs:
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
        return Choice(obstacle="no tensor stands out as the result of a network")

    best = survey.networks[0]
    equals = [network for network in survey.networks if network.rank == best.rank]
    same_inputs = len({union(map(survey.flow.data, network.outputs)) for network in equals}) == 1
    if not same_inputs and not survey.flow.trained:
        return Choice(obstacle="the graph holds several separate networks")
    taken = equals if same_inputs else [best]
    choice = Choice(taken, [tensor for network in taken for tensor in network.outputs])
    choice.doubts = list(_doubts(survey, choice))
    return choice


def _named(survey: Survey, wanted: str) -> Network:
    for network in survey.networks:
        if network.name == wanted:
            return network
    known = listing((network.name for network in survey.networks), _MOST_NETWORKS)
    cure = f"It has {known}." if known else _NAME_THEM
    raise TfzooError(f"model.network: the graph has no network {wanted!r}. {cure}")


def _doubts(survey: Survey, choice: Choice) -> Iterator[Doubt]:
    flow, best = survey.flow, choice.networks[0]
    rivals = [network for network in survey.networks[1:] if not network.is_aid]
    if rivals:
        taken = listing(network.name for network in choice.networks)
        others = [network.name for network in rivals if network not in choice.networks]
        rest = f", and not {listing(others)}" if others else ""
        yield Doubt(
            _KIND,
            f"The graph holds several networks. The result is {taken}{rest}.",
            f"Pick one with model.network, as in model.network={best.name}.",
        )
    elif set(best.objections) - _NO_CAUSE_FOR_DOUBT:
        yield Doubt(_KIND, f"The network {best.name} {best.why}.", _NAME_THEM)
    elif len(choice.results) > _MOST_OUTPUTS:
        text = f"The network has {len(choice.results)} loose ends, and all became outputs."
        yield Doubt(_KIND, text, _NAME_THEM)
    elif all(head.evidence is Evidence.INCIDENTAL for head in best.heads) and not flow.frozen:
        text = f"Nothing shows that {listing(choice.results)} is more than a hidden layer."
        yield Doubt(_KIND, text, _NAME_THEM)
    elif worked := _worked_on(flow, best):
        text = f"No label shows whether {listing(worked, 3)} is the result, or a term of the loss."
        yield Doubt(_KIND, text, _NAME_THEM)
    elif left_out := _left_out(survey):
        text = f"The outputs do not use the trained weights {listing(left_out, 3)}."
        yield Doubt(_KIND, text, _NAME_THEM)


def _worked_on(flow: Flow, network: Network) -> list[Tensor]:
    """Returns the predictions that are more than a layer's result, in a loss without labels."""
    heads = [head for head in network.heads if head.evidence is Evidence.PENALISED]
    return [t for head in heads for t in head.predictions if companions.factors(flow, t)]


def _left_out(survey: Survey) -> list[str]:
    """Returns the trained kernels that belong to no network, and to no judge of one."""
    flow = survey.flow
    outputs = [tensor for network in survey.networks for tensor in network.outputs]
    used = union(flow.weights[tensor.node] for tensor in outputs) | survey.split.judges.kernels
    trained = [layer for layer in flow.layer_nodes if layer in flow.training.differentiated]
    judging = survey.split.judges.nodes
    used |= union(flow.kernels[layer] for layer in trained if layer in judging)
    left = flow.weights_of(union(map(flow.kernel, trained)) & ~used)
    return [node.name for node in left if node in flow.training.updated]


def _unclear(survey: Survey, choice: Choice) -> str:
    networks = survey.networks[:_MOST_NETWORKS]
    lines = [f"  {network.name}: {listing(network.outputs)}" for network in networks]
    cure = (
        f"Pick one, as in model.network={networks[0].name}, or name tensors in model.outputs."
        if networks
        else "Name them, as in 'model.outputs=[NAME]'."
    )
    more = "`tfzoo inspect` tells more, and with `--tensors PATTERN` it lists tensors."
    heading = f"The outputs are not clear: {choice.obstacle}."
    return "\n".join([heading, *lines, f"{cure} {more}"])
