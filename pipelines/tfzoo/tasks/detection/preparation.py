"""Give any form of a detector an `image_tensor`, a size for it, and `detection_*` outputs."""

from dataclasses import replace

import numpy as np

from tfzoo.config.detector import DetectorConfig
from tfzoo.errors import TfzooError
from tfzoo.graph import Graph, Tensor, op_kinds, shape_attr
from tfzoo.graph.evaluate import evaluate
from tfzoo.passes import names
from tfzoo.passes.work import Work
from tfzoo.tasks.detection import training
from tfzoo.tasks.detection.errors import NotUnderstood
from tfzoo.tasks.detection.kernels import RESIZES, SUPPRESSIONS
from tfzoo.tasks.detection.loops import straighten
from tfzoo.tasks.detection.preprocessing import resize_of
from tfzoo.tasks.detection.side_files import pipeline_without_paths, read_labels
from tfzoo.tasks.detection.suppression import score_thresholds
from tfzoo.tasks.detection.tracer import Tracer, unknown

_SQUARE = (1, 1024, 1024, 3)  # shows what size a resizer makes of a square


def prepare(work: Work) -> None:
    config = work.config.detector or DetectorConfig()
    _check(config)
    if config.size is not None:
        _set_image(work, shape=[1, *config.size, 3], device_shape=None)
    if not any(names.find(work, name) for name in [*work.config.outputs, "detection_boxes"]):
        training.complete(work, config, _configured_size(work))
    elif config.mean or config.scale:
        raise TfzooError(
            "An exported detector normalises the image itself, and would do it twice. "
            "model.detector.mean and scale are for training checkpoints: leave them out."
        )
    if names.find(work, training.IMAGE) is None:
        _cut_after_decoding(work)
    image = names.find(work, training.IMAGE)
    if image is not None and _configured_size(work) is None and -1 in (image.shape or [-1])[1:]:
        _set_image(work, device_shape=[1, *_own_size(work.graph, image), 3])
    if config.score_threshold is not None:
        _set_score_threshold(work, config.score_threshold)
    if labels := read_labels(work.source, config, work.notes):
        work.facts["labels"] = labels
    if text := pipeline_without_paths(work.source, config):
        work.facts["pipeline_config"] = text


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


def _configured_size(work: Work) -> tuple[int, int] | None:
    for port in work.config.inputs:
        shape = port.device_shape or port.shape or []
        if _is_image(port.tensor) and len(shape) == 4 and min(shape[1:3]) > 0:
            return shape[1], shape[2]
    return None


def _set_image(work: Work, **shapes: list[int] | None) -> None:
    inputs = [replace(p, **shapes) if _is_image(p.tensor) else p for p in work.config.inputs]  # type: ignore[arg-type]
    work.config = replace(work.config, inputs=inputs)


def _cut_after_decoding(work: Work) -> None:
    """An export for encoded images or tf.Example decodes them in a loop, to a batch of bytes."""
    graph = work.graph
    decoded = [n for n in graph.of_op("TensorArrayGatherV3") if n.attr("dtype") == "uint8"]
    if len(decoded) == 1:
        shape = shape_attr([-1, -1, -1, 3])
        image = graph.add("Placeholder", training.IMAGE, dtype=np.uint8, shape=shape)
        graph.redirect(decoded[0].out(), image)
        work.report("decoded_image", decoded, False, f"the result takes pixels, in {image}")


def _own_size(source: Graph, image: Tensor) -> tuple[int, ...]:
    before_layers = source.descendants([image], through=lambda n: n.op not in op_kinds.CONVOLUTIONS)
    resizes = [node for node in before_layers if node.op in RESIZES]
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


def _set_score_threshold(work: Work, threshold: float) -> None:
    graph = work.graph
    outputs = [tensor for name in work.config.outputs if (tensor := names.find(work, name))]
    found = [node for node in graph.ancestors(outputs) if node.op in SUPPRESSIONS]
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
    work.report("score_threshold", [node for node, _ in places], True, detail)
