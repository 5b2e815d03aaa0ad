"""Settles the draws of a model that samples, such as a VAE, as `model.sampling` says."""

from dataclasses import replace

from tfzoo.config.model import InputConfig
from tfzoo.graph import Node, op_kinds, shape_attr
from tfzoo.graph.contexts import Contexts
from tfzoo.graph.shapes import recorded_shape
from tfzoo.passes.base import Pass, Phase, Report
from tfzoo.passes.draft import Draft
from tfzoo.passes.training import random_places
from tfzoo_runtime.errors import TfzooError, listing

_USUAL_DRAWS = [-5.0, 5.0]  # `load` warns outside them, which hardly any normal draw is


@Pass.define("sampling", Phase.INFERENCE, exact=False)
def settle(draft: Draft, report: Report) -> Draft:
    choice = draft.config.sampling
    if choice == "random":
        return draft
    normal = (node for node in draft.path() if node.op in op_kinds.NORMAL_RANDOM)
    draws = [node for node in normal if not random_places.is_kept(draft, [node])]
    if not draws:
        report.note(
            f"model.sampling={choice} changes nothing: no normal draw is left in the model."
        )
    elif choice == "mean":
        for node in draws:
            random_places.hold(draft.graph, node, 0)
        report.fixed(draws, "replaced by their mean, which is 0")
    else:
        draft = _as_inputs(draft, draws)
        report.fixed(draws, "fed by the caller")
        names = listing(str(node.out()) for node in draws)
        report.note(f"The noise {names} is an input. Feed standard normal draws, or zeros.")
    return draft


def _as_inputs(draft: Draft, draws: list[Node]) -> Draft:
    contexts = Contexts(draft.graph.ancestors(draws))
    if repeated := [node for node in draws if contexts.running(node)]:
        raise TfzooError(
            f"model.sampling=input: {listing(repeated)} lies inside a loop or a branch, where "
            "nothing can be fed. Set model.sampling=mean."
        )
    configured = []
    for node in draws:
        attrs = {"dtype": node.out().dtype, "shape": shape_attr(recorded_shape(node.out()))}
        draft.graph.become(node, "Placeholder", **attrs)
        draft.graph.connect(node, controls=[])
        configured.append(InputConfig(str(node.out()), range=_USUAL_DRAWS))
    return replace(draft, added_inputs=[*draft.added_inputs, *configured])
