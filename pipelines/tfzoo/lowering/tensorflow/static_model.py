"""Gives the model that TensorFlow runs fixed sizes, where `target.static_shapes` asks for them."""

from dataclasses import replace

from tfzoo.graph.shapes import infer_shapes
from tfzoo.lowering import detectors, input_shapes
from tfzoo.lowering.draft import Lowered, run
from tfzoo.lowering.options import ShapeOptions
from tfzoo.passes.base import Pass, Phase, Report

_STEPS = (input_shapes.fix_sizes, detectors.without_loops(), input_shapes.fold_sizes)


@Pass.define("static_model", Phase.ADAPTING, exact=True)
def fix_sizes(draft: Lowered, report: Report) -> None:
    if ShapeOptions.of(draft.config.target).static_shapes:
        report.include(run(_STEPS, draft).journal)
        shapes = infer_shapes(draft.graph)
        outputs = [replace(port, shape=shapes[port.tensor]) for port in draft.frozen.outputs]
        draft.frozen = replace(draft.frozen, outputs=outputs)
        input_shapes.note_open_sizes([p.tensor for p in outputs if input_shapes.is_open(p)], report)
