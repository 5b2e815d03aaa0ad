"""Converts a detector: without its loops where they are understood, else as it stands."""

from tfzoo.detector.description import Detector, describe
from tfzoo.detector.errors import NotUnderstood
from tfzoo.detector.reports import kept_as_it_is, no_static_detector, notes_on_size
from tfzoo.passes.frozen import FrozenModel
from tfzoo.records.fix import Fix
from tfzoo.targets.openvino.convert import Converted, to_openvino
from tfzoo.targets.openvino.detector import reports
from tfzoo.targets.openvino.detector.assembly import assemble
from tfzoo.targets.openvino.options import ImageConfig, check_form
from tfzoo_runtime.errors import TfzooError
from tfzoo_runtime.ports import Input


def build_detector(
    frozen: FrozenModel,
    inputs: list[Input],
    form: ImageConfig,
    for_device: bool,
    static: bool = False,
) -> Converted:
    """Returns the model. One for a device ends in DetectionOutput, where that can stand in.

    In a `static` one, every round of suppression is a DetectionOutput, whose size is fixed.
    """
    check_form(form, for_device)
    fixes: list[Fix] = []
    try:
        detector = describe(frozen.graph, inputs, frozen.output_names, with_heads=for_device)
    except NotUnderstood as reason:
        if static:
            raise no_static_detector(reason) from reason
        if form != ImageConfig():
            raise TfzooError(
                f"target.image cannot be applied to this detector, because {reason}. With "
                "target=ir_myriad and no target.image settings it is converted as it stands."
            ) from reason
        model = to_openvino(frozen.graph, inputs, frozen.output_names, fixes)
        return Converted(model, inputs, fixes, [kept_as_it_is(reason)])
    model = assemble(detector, form, fixes, static)
    fixes += reports.replacements(detector, form if for_device else None, static)
    return Converted(model, [detector.image], fixes, _notes(detector, inputs[0]))


def _notes(detector: Detector, source_image: Input) -> list[str]:
    notes = []
    if detector.why_no_heads:
        notes.append(
            f"The host selects the boxes, because {detector.why_no_heads}: no blob ends in the "
            "DetectionOutput that DepthAI's detection node reads."
        )
    return notes + notes_on_size(detector, source_image)
