"""Readies the graph of a SavedModel with `target.variables` for taking gradients."""

from dataclasses import dataclass, field

from tfzoo.detector.errors import NotUnderstood
from tfzoo.detector.reading.stages import read_stages
from tfzoo.graph import Graph, op_kinds
from tfzoo.passes.frozen import FrozenModel
from tfzoo.targets.tensorflow.trainable import gradients, heads
from tfzoo_runtime.errors import listing

SIGNATURE = "training"


@dataclass(frozen=True)
class Training:
    """The tensor for each key of the `training` signature, and what to tell the user."""

    outputs: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def prepare(graph: Graph, frozen: FrozenModel) -> Training:
    """Edits the graph, in which the weights are still constants. Its outputs keep their values."""
    weights = [graph[name] for name, is_trainable in frozen.variables.items() if is_trainable]
    if not graph.of_op(op_kinds.SUPPRESSIONS):
        loops = [node for node in gradients.reached(graph, weights) if node.op in op_kinds.ENTERS]
        return Training(notes=[_no_gradient(f"the loop at {loops[0].name}")] if loops else [])
    try:
        detector = read_stages(graph, frozen.inputs, frozen.output_names)
        gradients.detach_selections(graph, weights, detector.stages)
        gradients.bypass(graph, detector.stages[-1])
        outputs = heads.raw_heads(graph, detector, frozen.output_names)
    except NotUnderstood as reason:
        return Training(notes=[_no_gradient(f"this detector's suppression, as {reason}")])
    note = f"The signature `{SIGNATURE}` gives the raw heads: {listing(outputs, len(outputs))}."
    return Training({key: str(tensor) for key, tensor in outputs.items()}, [note])


def _no_gradient(obstacle: str) -> str:
    return (
        f"TensorFlow can take no gradient through {obstacle}. To train the layers before that, "
        "name their tensors in model.outputs."
    )
