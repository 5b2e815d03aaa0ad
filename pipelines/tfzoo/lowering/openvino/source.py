"""Converts the whole model: a detector without its loops, if they are understood."""

from tfzoo.config.blob_image import BlobImageConfig
from tfzoo.detector.description import describe
from tfzoo.detector.errors import NotUnderstood
from tfzoo.detector.openvino.assembly import assemble
from tfzoo.detector.openvino.reports import report_replacements
from tfzoo.detector.reports import kept_as_it_is, no_static_detector
from tfzoo.lowering.draft import Lowered
from tfzoo.lowering.input_shapes import give_ranks, note_open_sizes
from tfzoo.lowering.openvino.convert import to_openvino
from tfzoo.lowering.openvino.options import OpenVinoOptions
from tfzoo.lowering.options import ShapeOptions
from tfzoo.passes.base import Pass, Phase, Report
from tfzoo_runtime.errors import TfzooError


def rebuild_detector(*, for_device: bool) -> Pass:
    """Returns the pass. For a device, a detector ends in DetectionOutput where that can stand in.

    With `target.static_shapes` every round of suppression is one, since its size is fixed.
    """

    def rebuild(draft: Lowered, report: Report) -> None:
        if not draft.frozen.detector:
            return
        form = OpenVinoOptions.of(draft.config.target).image
        static = not for_device and ShapeOptions.of(draft.config.target).static_shapes
        try:
            detector = describe(draft.graph, draft.inputs, draft.outputs, with_heads=for_device)
        except NotUnderstood as reason:
            if static:
                raise no_static_detector(reason) from reason
            if form != BlobImageConfig():
                raise TfzooError(
                    f"target.image cannot be applied to this detector, because {reason}. With "
                    "target=ir_myriad and no target.image settings it is converted as it stands."
                ) from reason
            report.note(kept_as_it_is(reason))
            return
        network = detector.network
        converted = to_openvino(network.graph, network.inputs, network.outputs, report)
        draft.model = assemble(detector, converted, form, static)
        report_replacements(detector, draft.inputs[0], form if for_device else None, static, report)
        draft.inputs, draft.detector = [detector.image], detector

    return Pass("detection_output", Phase.LOWERING, False, rebuild)


@Pass.define("openvino", Phase.LOWERING, exact=True)
def convert(draft: Lowered, report: Report) -> None:
    """Converts the graph as it stands, unless an earlier pass has made the model."""
    if draft.model is not None:
        return
    draft.model = to_openvino(draft.graph, draft.inputs, draft.outputs, report, draft.cells)
    if any(port.partial_shape.rank.is_dynamic for port in draft.model.inputs):  # it would not load
        give_ranks.rewrite(draft, report)
        draft.model = to_openvino(draft.graph, draft.inputs, draft.outputs, cells=draft.cells)


@Pass.define("open_sizes", Phase.LOWERING, exact=True)
def note_dynamic_layers(draft: Lowered, report: Report) -> None:
    if ShapeOptions.of(draft.config.target).static_shapes:
        layers = draft.model.get_ordered_ops()
        dynamic = [n for n in layers if any(out.partial_shape.is_dynamic for out in n.outputs())]
        note_open_sizes([node.get_friendly_name() for node in dynamic[:1]], report)
