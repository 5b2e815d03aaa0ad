"""Readies the graph of a SavedModel with `target.variables` for taking gradients."""

from tfzoo.detector.errors import NotUnderstood
from tfzoo.detector.reading.stages import read_stages
from tfzoo.graph import op_kinds
from tfzoo.lowering.draft import Lowered
from tfzoo.lowering.tensorflow.options import SavedModelOptions
from tfzoo.lowering.tensorflow.trainable import gradients, heads
from tfzoo.passes.base import Pass, Phase, Report
from tfzoo_runtime.errors import listing

SIGNATURE = "training"


@Pass.define("trainable", Phase.LOWERING, exact=True)
def prepare(draft: Lowered, report: Report) -> None:
    """Goes back to the reference, in which no weight is folded. Its outputs keep their values."""
    if not SavedModelOptions.of(draft.config.target).variables:
        return
    frozen = draft.frozen
    graph = draft.graph = frozen.reference.copy()
    draft.outputs = [*draft.outputs, *frozen.variables]  # pruning must keep them all
    weights = [graph[name] for name, is_trainable in frozen.variables.items() if is_trainable]
    if not graph.of_op(op_kinds.SUPPRESSIONS):
        if loops := [n for n in gradients.reached(graph, weights) if n.op in op_kinds.ENTERS]:
            report.note(_no_gradient(f"the loop at {loops[0].name}"))
        return
    try:
        detector = read_stages(graph, frozen.inputs, frozen.output_names)
        gradients.detach_selections(graph, weights, detector.stages)
        gradients.bypass(graph, detector.stages[-1])
        found = heads.raw_heads(graph, detector, frozen.output_names)
    except NotUnderstood as reason:
        report.note(_no_gradient(f"this detector's suppression, as {reason}"))
        return
    draft.runtime[SIGNATURE] = {key: str(tensor) for key, tensor in found.items()}
    draft.outputs += map(str, found.values())
    report.note(f"The signature `{SIGNATURE}` gives the raw heads: {listing(found, len(found))}.")


def _no_gradient(obstacle: str) -> str:
    return (
        f"TensorFlow can take no gradient through {obstacle}. To train the layers before that, "
        "name their tensors in model.outputs."
    )
