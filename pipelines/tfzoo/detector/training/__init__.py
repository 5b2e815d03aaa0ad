"""Makes a detector of a graph that has only its layers: a training graph, or one for TFLite."""

import re
from dataclasses import replace

import numpy as np

from tfzoo.config.detector import DetectorConfig
from tfzoo.detector.errors import NotUnderstood
from tfzoo.detector.side_files import pipeline_files, read_pipeline
from tfzoo.detector.textproto import Message
from tfzoo.detector.training import detectors, fields, layers, lite, pipeline, processing
from tfzoo.graph import Tensor, op_kinds, shape_attr
from tfzoo.graph.builder import Builder
from tfzoo.graph.shapes import recorded_shape
from tfzoo.passes.base import Report
from tfzoo.passes.draft import Draft
from tfzoo.records.doubt import Alternative, Doubt
from tfzoo_runtime.errors import TfzooError

IMAGE = "image_tensor"
# Exporters from about this TensorFlow release on clip boxes after suppression, not before it.
_CLIPS_LAST_SINCE = (1, 10)


def complete(
    draft: Draft, report: Report, config: DetectorConfig, size: pipeline.Size | None
) -> Draft:
    if draft.graph.of_op(lite.POSTPROCESS):
        _from_lite(draft, report, config)
        return draft
    if not draft.graph.of_op(op_kinds.READERS):
        raise TfzooError(
            f"{draft.source.graph} is neither an export of the Object Detection API, as it has no "
            "detection_boxes, nor its training graph, as it has no input queue. `tfzoo inspect` "
            "shows what it holds; without `model=` any checkpoint converts."
        )
    text = read_pipeline(draft.source, config)
    fields.audit(text)
    draft = _with_exporters_weights(draft, report, text)
    _from_training(draft, report, config, size, text)
    return draft


def _with_exporters_weights(draft: Draft, report: Report, text: Message) -> Draft:
    """Returns the draft with the weights that the exporter would take, unless the user chose."""
    if draft.config.weights != "auto":
        return draft
    has_averages = any(map(draft.variables.ema_key, draft.graph.of_op(op_kinds.VARIABLES)))
    if has_averages and text["eval_config"].get("use_moving_averages", False):
        report.chose(f"The weights' moving averages are taken, as {text.file.name} asks.")
        return replace(draft, variables=draft.variables.choosing("ema"))
    return replace(draft, variables=draft.variables.choosing("raw"))


def _from_training(
    draft: Draft, report: Report, config: DetectorConfig, size: pipeline.Size | None, text: Message
) -> None:
    graph = draft.graph
    kind, model = pipeline.one_of(text["model"], "model", "ssd", "faster_rcnn")
    if any(node.op.startswith("FakeQuant") for node in graph):
        raise pipeline.unsupported("it was trained for quantisation")
    resizing = pipeline.resizing(model, size)
    normalisation = pipeline.normalisation(model["feature_extractor"].get("type", ""), config)
    if layers.normalises_before_resizing(draft.meta_graph.graph_def):
        padding = np.multiply(resizing.padding, normalisation.scale) + normalisation.mean
        resizing = replace(resizing, padding=padding.tolist())
    entry = layers.network_entry(graph)
    if (recorded := recorded_shape(entry) or [])[1:3] and any(
        known not in (-1, wanted)
        for known, wanted in zip(recorded[1:3], resizing.padded, strict=True)
    ):
        raise TfzooError(
            f"The checkpoint was trained on images of {recorded[1:3]}, and {text.file} resizes "
            f"them to {list(resizing.padded)}. Name the config that it was trained with in "
            "model.detector.pipeline_config."
        )
    image = _feed(draft, entry, resizing, normalisation)
    release = tuple(
        map(int, re.findall(r"\d+", draft.meta_graph.meta_info_def.tensorflow_version)[:2])
    )
    clip_first = bool(release) and release < _CLIPS_LAST_SINCE
    try:
        trunk = detectors.Trunk(Builder(graph, "Postprocessor"), model, image, resizing, clip_first)
        (detectors.single_shot if kind == "ssd" else detectors.with_proposals)(trunk)
    except NotUnderstood as reason:
        raise pipeline.unsupported(str(reason)) from reason

    detail = (
        f"resizing, normalisation, anchors and suppression are built from {text.file.name}; "
        f"boxes are clipped {'before' if clip_first else 'after'} suppression"
    )
    report.fixed([entry.node], detail, name="detector_from_training")
    report.unverified(
        f"the pre- and post-processing built from {text.file.name}, as a training graph has none"
    )


def _normalisation_doubt(config: DetectorConfig) -> Doubt:
    alternatives = []
    for backbone, meaning in (("mobilenet", "MobileNet and Inception"), ("resnet50", "ResNet")):
        usual = pipeline.normalisation(backbone, config)
        values = {"model.detector.mean": usual.mean, "model.detector.scale": usual.scale}
        alternatives.append(Alternative.of(f"as for {meaning}", values))
    text = "The graph does not say how its image is normalised."
    otherwise = "Or give the training config, as model.detector.pipeline_config=FILE."
    return Doubt.between("normalisation", text, alternatives, otherwise)


def _from_lite(draft: Draft, report: Report, config: DetectorConfig) -> None:
    graph = draft.graph
    entry, node = layers.network_entry(graph), graph.of_op(lite.POSTPROCESS)[0]
    if len(recorded_shape(entry) or []) != 4:
        raise TfzooError(f"{draft.source.graph} does not give its image's size. Export it again.")
    _, height, width, _ = recorded_shape(entry) or []
    if pipeline_files(draft.source, config):
        backbone = read_pipeline(draft.source, config)["model"]["ssd"]["feature_extractor"]
        normalisation = pipeline.normalisation(backbone.get("type", ""), config)
    else:
        normalisation = pipeline.normalisation("mobilenet", config)
        if not (config.mean and config.scale):
            report.ask(_normalisation_doubt(config))
    size = height, width
    _feed(draft, entry, pipeline.Resizing("ResizeBilinear", size, size, [], None), normalisation)
    lite.replace_postprocess(Builder(graph, "Postprocessor"), node)
    detail = "replaced by the outputs of export_inference_graph.py, with suppression class by class"
    report.fixed([node], detail, name="detector_from_tflite")
    report.unverified(f"the resize, and what replaces {node.op}, which only TFLite runs")


def _feed(
    draft: Draft, entry: Tensor, resizing: pipeline.Resizing, normalisation: pipeline.Normalisation
) -> Tensor:
    shape = shape_attr([1, *(resizing.image or (-1, -1)), 3])
    image = draft.graph.add("Placeholder", IMAGE, dtype=np.uint8, shape=shape)
    ready = processing.preprocess(
        Builder(draft.graph, "Preprocessor"), image, resizing, normalisation
    )
    draft.graph.redirect(entry, ready)
    return ready
