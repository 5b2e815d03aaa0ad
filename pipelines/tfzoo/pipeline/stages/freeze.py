"""Puts the saved values in place of the variables, and tidies the graph."""

from dataclasses import replace

from tfzoo.analysis import input_statistics, logits
from tfzoo.analysis.parameters import frozen_weights
from tfzoo.analysis.side_files import with_side_files
from tfzoo.graph import op_kinds
from tfzoo.graph.serialise import from_graph_def
from tfzoo.graph.shapes import infer_shapes, recorded_shape
from tfzoo.passes.base import Phase
from tfzoo.passes.conversion import Conversion
from tfzoo.passes.frozen import FrozenModel
from tfzoo.passes.tidying.channels_first import transpose_layers
from tfzoo.pipeline.phases import run_phase
from tfzoo.sources.tensorflow2.contents import NoIndependentGraph, OwnLoader
from tfzoo_runtime.ports import Port


def freeze(conversion: Conversion, for_verification: bool = True) -> FrozenModel:
    draft, journal = conversion.draft, conversion.journal
    metadata = replace(
        draft.metadata,
        trained_on=input_statistics.trained_on(draft),
        pixel_inputs=input_statistics.pixel_inputs(draft),
    )
    conversion.draft = replace(draft, metadata=metadata)
    shapes = {output: recorded_shape(output) for output in draft.outputs}
    variables = [node for node in draft.path(controls=True) if node.op in op_kinds.VARIABLES]

    run_phase(conversion, Phase.FREEZING)
    draft = conversion.draft
    draft.graph.prune(draft.outputs)
    if draft.is_resized:
        inferred = infer_shapes(draft.graph)
        # Of a shape that was recorded for the source's inputs, only the rank still holds.
        shapes = {
            output: inferred.get(str(output)) or (shape and [-1] * len(shape))
            for output, shape in shapes.items()
        }
    outputs = [Port(str(each), str(each.dtype), shapes.get(each)) for each in draft.outputs]
    weights = frozen_weights(draft, variables)
    parameters = sum(node.value.size for node in weights)
    reference = draft.graph.copy()
    are_logits = logits.by_output(draft.outputs)

    run_phase(conversion, Phase.TIDYING)
    frozen = FrozenModel(
        graph=conversion.draft.graph,
        reference=reference,
        inputs=list(draft.inputs),
        outputs=outputs,
        fixes=journal.fixes,
        declined=journal.declined,
        notes=[note.text for note in journal.notes],
        doubts=journal.doubts,
        unverified=journal.unverified,
        metadata=replace(draft.metadata, logits=are_logits),
        detector=draft.detector,
        variables={node.name: trainable for node, trainable in weights.items()},
        parameters=parameters,
        unresized_reference=journal.unresized_reference,
    )
    frozen = with_side_files(frozen, draft.source)
    loader = journal.own_loader
    return _with_independent_graph(frozen, loader) if loader and for_verification else frozen


def _with_independent_graph(frozen: FrozenModel, loader: OwnLoader) -> FrozenModel:
    try:
        graph = from_graph_def(loader.trace(frozen.inputs, frozen.output_names))
    except NoIndependentGraph as reason:
        rebuild = f"tfzoo's rebuild of the layers, as {reason}"
        return replace(frozen, reference_name=rebuild, unverified=[*frozen.unverified, rebuild])
    transpose_layers(graph)
    return replace(frozen, independent=graph, reference_name=loader.name)
