"""Converts the model for the device, which takes only static shapes."""

from dataclasses import replace

from tfzoo.graph.openvino import is_static
from tfzoo.lowering.draft import Lowered, run
from tfzoo.lowering.input_shapes import at_device_shapes, with_one_sample
from tfzoo.lowering.myriad.macs import multiplies
from tfzoo.lowering.openvino import source
from tfzoo.passes.base import Pass, Phase, Report

_STEPS = (source.rebuild_detector(for_device=True), source.convert)


@Pass.define("static_model", Phase.LOWERING, exact=True)
def convert(draft: Lowered, report: Report) -> None:
    """Inputs take their `device_shape`. An open batch becomes 1 where no heavy layer is static."""
    if draft.model is not None:
        return
    inputs = at_device_shapes(draft.inputs)
    trial = run(_STEPS, replace(draft, inputs=inputs))
    heavy = filter(multiplies, trial.draft.model.get_ordered_ops())
    single = with_one_sample(inputs, as_last_resort=True)
    if single != inputs and not any(map(is_static, heavy)):
        trial = run(_STEPS, replace(draft, inputs=single))
    vars(draft).update(vars(trial.draft))
    report.include(trial.journal)
