"""Gives any form of a detector an `image_tensor`, a size for it, and `detection_*` outputs."""

from dataclasses import replace

import numpy as np

from tfzoo.config.detector import DetectorConfig
from tfzoo.detector import training
from tfzoo.detector.errors import NotUnderstood
from tfzoo.detector.reading.loops import straighten
from tfzoo.detector.reading.preprocessing import resize_of
from tfzoo.detector.reading.suppression import score_thresholds
from tfzoo.detector.reading.tracer import Tracer
from tfzoo.detector.side_files import pipeline_without_paths, read_labels
from tfzoo.graph import Graph, Tensor, op_kinds, shape_attr
from tfzoo.graph.interpreter import evaluate, unknown
from tfzoo.graph.shapes import recorded_shape
from tfzoo.passes import names
from tfzoo.passes.base import Pass, Phase, Report
from tfzoo.passes.draft import Draft
from tfzoo.passes.reading import signature
from tfzoo.records.detector import DetectorDescription
from tfzoo_runtime.errors import TfzooError

_SQUARE = (1, 1024, 1024, 3)  # shows what size a resizer makes of a square


@Pass.define("detector", Phase.PREPARING, exact=False)
def prepare(draft: Draft, report: Report) -> Draft:
    config = draft.config.detector or DetectorConfig()
    _check(config)
    if config.size is not None:
        draft = _with_image(draft, shape=[1, *config.size, 3], device_shape=None)
    if not any(names.find(draft, name) for name in [*draft.config.outputs, "detection_boxes"]):
        draft = training.complete(draft, report, config, _configured_size(draft))
    elif config.mean or config.scale:
        raise TfzooError(
            "An exported detector normalises the image itself, and would do it twice. "
            "model.detector.mean and scale are for training checkpoints: leave them out."
        )
    if names.find(draft, training.IMAGE) is None:
        draft = _name_image(draft)
    if names.find(draft, training.IMAGE) is None:
        _cut_after_decoding(draft, report)
    image = names.find(draft, training.IMAGE)
    if (
        image is not None
        and _configured_size(draft) is None
        and -1 in (recorded_shape(image) or [-1])[1:]
    ):
        draft = _with_image(draft, device_shape=[1, *_own_size(draft.graph, image), 3])
    if config.score_threshold is not None:
        _set_score_threshold(draft, report, config.score_threshold)
    label_notes: list[str] = []
    labels = read_labels(draft.source, config, label_notes)
    for note in label_notes:
        report.note(note)
    text = pipeline_without_paths(draft.source, config)
    detector = DetectorDescription(text, config.score_threshold)
    return replace(draft, metadata=replace(draft.metadata, labels=labels), detector=detector)


def _check(config: DetectorConfig) -> None:
    size = config.size
    for key, valid, wanted in (
        ("size", size is None or (len(size) == 2 and min(size) > 0), "[height, width]"),
        ("score_threshold", 0 <= (config.score_threshold or 0) < 1, "at least 0 and below 1"),
        ("mean", config.mean is None or len(config.mean) == 3, "[red, green, blue]"),
        ("scale", config.scale is None or config.scale > 0, "above 0"),
    ):
        if not valid:
            raise TfzooError(
                f"model.detector.{key} is {getattr(config, key)}. It must be {wanted}."
            )


def _is_image(name: str) -> bool:
    return name.removesuffix(":0").endswith(training.IMAGE)


def _configured_size(draft: Draft) -> tuple[int, int] | None:
    for port in draft.wanted_inputs:
        shape = port.device_shape or port.shape or []
        if _is_image(port.tensor) and len(shape) == 4 and min(shape[1:3]) > 0:
            return shape[1], shape[2]
    return None


def _with_image(draft: Draft, **shapes: list[int] | None) -> Draft:
    inputs = [replace(p, **shapes) if _is_image(p.tensor) else p for p in draft.wanted_inputs]  # type: ignore[arg-type]
    return draft.with_inputs(inputs)


def _name_image(draft: Draft) -> Draft:
    """Gives the family's name to the `input_tensor` of TensorFlow 2's exporter."""
    graph, signed = draft.graph, signature.tensors(draft, "inputs")
    if len(set(signed.values())) != 1 or not any(_is_image(p.tensor) for p in draft.wanted_inputs):
        return draft
    old = graph.tensor(next(iter(signed.values())))
    if old.op != "Placeholder" or len(recorded_shape(old) or ()) != 4:
        return draft
    image = graph.add("Placeholder", training.IMAGE, **old.node.attrs)
    graph.become_identity(old.node, image)
    aliases = {"inputs": dict.fromkeys([str(old), *signed], str(image))}
    return replace(draft, metadata=replace(draft.metadata, signature=aliases))


def _cut_after_decoding(draft: Draft, report: Report) -> None:
    """Feeds pixels after the loop in which an export decodes encoded images or tf.Example."""
    graph = draft.graph
    decoded = [n for n in graph.of_op("TensorArrayGatherV3") if n.attr("dtype") == "uint8"]
    if len(decoded) == 1:
        shape = shape_attr([-1, -1, -1, 3])
        image = graph.add("Placeholder", training.IMAGE, dtype=np.uint8, shape=shape)
        graph.redirect(decoded[0].out(), image)
        report.fixed(
            decoded, f"the result takes pixels, in {image}", name="decoded_image", exact=True
        )


def _own_size(source: Graph, image: Tensor) -> tuple[int, ...]:
    before_layers = source.descendants([image], through=lambda n: n.op not in op_kinds.CONVOLUTIONS)
    resizes = [node for node in before_layers if node.op in op_kinds.RESIZES]
    graph = source.copy(resizes)
    try:
        if resizes:
            straighten(graph, [graph[node.name].out() for node in resizes])
            tracer = Tracer(graph, {graph.tensor(str(image)): unknown(_SQUARE)})
            if resize := resize_of(tracer, graph.tensor(str(image))):
                return tracer.shape(resize.out())[1:3]
    except NotUnderstood:
        pass
    raise TfzooError(
        "The detector's graph does not show what size of image it wants. "
        "Give it with 'model.detector.size=[HEIGHT,WIDTH]'."
    )


def _set_score_threshold(draft: Draft, report: Report, threshold: float) -> None:
    graph = draft.graph
    outputs = [tensor for name in draft.config.outputs if (tensor := names.find(draft, name))]
    found = [node for node in graph.ancestors(outputs) if node.op in op_kinds.SUPPRESSIONS]
    earlier = set(graph.ancestors(tensor for node in found for tensor in node.inputs))
    places = [place for node in found if node not in earlier for place in score_thresholds(node)]
    if not places:
        raise TfzooError(
            "The detector's graph has no score threshold to replace. "
            "Leave model.detector.score_threshold out."
        )
    own = max(float(evaluate(node.inputs[index]) or 0) for node, index in places)
    for node, index in places:
        name, beside = f"{node.name}/score_threshold", node.inputs[0]
        graph.set_input(node, index, graph.constant(name, threshold, np.float32, beside=beside))
    detail = f"detections need a score above {threshold:g}, not the source's {own:.3g}"
    report.fixed([node for node, _ in places], detail, name="score_threshold")
