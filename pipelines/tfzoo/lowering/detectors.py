"""The passes that rebuild a detector as a TensorFlow graph without loops."""

from dataclasses import asdict

from tfzoo.detector import reports, tflite
from tfzoo.detector.description import describe
from tfzoo.detector.errors import NotUnderstood, TiledSuppression
from tfzoo.detector.tensorflow import overlaps, selection
from tfzoo.detector.tensorflow.assembly import loop_free
from tfzoo.graph.node import Origin
from tfzoo.lowering.draft import Lowered
from tfzoo.lowering.options import DetectionOpOptions, DeviceOptions, ShapeOptions
from tfzoo.lowering.refusal import Unsuited
from tfzoo.passes.base import Pass, Phase, Report


def without_loops(*, class_by_class: bool = False) -> Pass:
    """Returns the pass. `class_by_class` is for a runtime whose suppression takes one class."""

    def rebuild(draft: Lowered, report: Report) -> None:
        if not draft.frozen.detector or draft.detector:
            return
        select: selection.Selector = (
            selection.class_by_class if class_by_class else selection.combined
        )
        if for_tensorrt := DeviceOptions.of(draft.config.target).device == "jetson":
            select = overlaps.by_overlaps
        try:
            detector = describe(draft.graph, draft.inputs, draft.outputs)
            graph = loop_free(detector, select)
        except NotUnderstood as reason:
            if ShapeOptions.of(draft.config.target).static_shapes:
                raise reports.no_static_detector(reason) from reason
            if isinstance(reason, TiledSuppression):
                raise reports.export_without_tiles(reason) from reason
            report.note(reports.kept_as_it_is(reason))
            return
        graph.take_edits()
        for node in graph:  # the search for a wrong layer reads their origins
            is_old = node.name in draft.graph and node.name in detector.network.graph
            node.origin = draft.graph[node.name].origin if is_old else Origin(intermediate=True)
        reports.report_image(detector, draft.inputs[0], report)
        for each in detector.rounds:
            detail = reports.settings_of(each)
            if for_tensorrt:
                most = overlaps.most_candidates(each.settings)
                detail += f" Only the best {most} candidates count, so the list may end sooner."
            report.fixed(each.source_nodes, detail, exact=not for_tensorrt)
        draft.graph, draft.inputs, draft.detector = graph, [detector.image], detector

    return Pass("static_suppression", Phase.LOWERING, False, rebuild)


@Pass.define("detection_op", Phase.LOWERING, exact=False)
def end_in_detection_op(draft: Lowered, report: Report) -> None:
    if not (draft.frozen.detector and DetectionOpOptions.of(draft.config.target).detection_op):
        return
    for_coral = DeviceOptions.of(draft.config.target).device == "coral"
    try:
        detector = describe(draft.graph, draft.inputs, draft.outputs, with_heads=True)
        graph, outputs, detections = tflite.with_detection_op(detector, on_one_thread=for_coral)
    except NotUnderstood as reason:
        if for_coral:
            raise Unsuited(
                "A Coral runs only detectors that end in TFLite's detection op, as an SSD does. "
                f"This one cannot, because {reason}.",
                instead="tflite",
            ) from reason
        report.note(f"The detector does not end in TFLite's detection op, because {reason}.")
        return
    reports.report_image(detector, draft.inputs[0], report)
    tflite.report_op(detector.rounds[0], report)
    draft.graph, draft.inputs, draft.detector = graph, [detector.image], detector
    draft.outputs = outputs
    draft.runtime["detection_op"] = asdict(detections)
