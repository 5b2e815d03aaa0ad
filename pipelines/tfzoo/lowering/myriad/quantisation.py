"""Adapts a quantisation-aware model to a device that computes in FP16.

Rounding to 8 bits turns FP16's least error into a whole step, so no blob can follow such a model
value by value. The device therefore keeps the quantised weights and each tensor's learnt range, and
leaves out the rounding of activations. It is verified against the source with that one change.
"""

from dataclasses import replace

from tfzoo.checking.reference import run_reference
from tfzoo.config.schema import Config
from tfzoo.data.choice import open_dataset
from tfzoo.data.synthetic.errors import NoSample
from tfzoo.graph import Graph, Node
from tfzoo.graph.builder import Builder
from tfzoo.graph.fake_quant import FAKE_QUANTS, Levels, levels_of
from tfzoo.graph.terms import Term
from tfzoo.lowering.draft import Lowered
from tfzoo.passes.base import Pass, Phase, Report
from tfzoo.passes.frozen import FrozenModel
from tfzoo.tasks import registry as tasks
from tfzoo_runtime.comparison.values import FLOAT16_TOLERANCE
from tfzoo_runtime.errors import TensorFlowError, listing

_FEWEST_BITS = 8  # with fewer, the steps are part of what the model computes


@Pass.define("unrounded_activations", Phase.ADAPTING, exact=False)
def stop_rounding(draft: Lowered, report: Report) -> None:
    frozen, config = draft.frozen, draft.config
    if not (nodes := _activations(frozen.reference)):
        return
    report.fixed(nodes, "Activations are clipped to their learnt ranges, and not rounded.")
    unresized = frozen.unresized_reference
    draft.graph = _clipping(draft.graph)
    adapted = draft.frozen = replace(
        frozen,
        graph=draft.graph,
        reference=_clipping(frozen.reference),
        unresized_reference=None if unresized is None else _clipping(unresized),
    )
    note = (
        "The model is quantisation-aware. The device clips its activations but does not round "
        "them, and is verified against the source with that change."
    )
    if config.verify.enabled and (gap := _effect(frozen, adapted, config)):
        note += f" Against the source as it rounds, {gap}."
    report.note(note)


def _activations(graph: Graph) -> dict[Node, Levels]:
    """Returns the quantising nodes that depend on the input, with their fixed ranges."""
    if not (nodes := graph.of_op(FAKE_QUANTS)):
        return {}
    varying = graph.descendants(graph.of_op("Placeholder"))
    fine = (n for n in nodes if n in varying and n.attr("num_bits", 8) >= _FEWEST_BITS)
    return {node: levels for node in fine if (levels := levels_of(node))}


def _clipping(source: Graph) -> Graph:
    graph = source.copy()
    for node, levels in _activations(graph).items():
        data = Term(Builder(graph, node.name, beside=node.inputs[0]), node.inputs[0])
        graph.become_identity(node, data.clip(levels.low, levels.high).tensor)
    return graph


def _effect(source: FrozenModel, adapted: FrozenModel, config: Config) -> str | None:
    """Returns in words what the change does to the outputs, as TensorFlow computes them."""

    try:
        sample = open_dataset(source, config).sample(0, source.inputs)
        (rounded,), (clipped,) = (run_reference(model, [sample]) for model in (source, adapted))
    except (NoSample, TensorFlowError):  # verification meets it again, and explains it
        return None
    checks = tasks.for_model(config.model).compare(rounded, clipped, FLOAT16_TOLERANCE)
    return listing((f"{check.tensor} {check.detail}" for check in checks), 3)
