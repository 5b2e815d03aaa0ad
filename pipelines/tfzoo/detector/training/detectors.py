"""Wires a training graph's layers into an SSD or a Faster R-CNN."""

from dataclasses import dataclass, replace

import numpy as np

from tfzoo.detector.reading.suppression import Settings
from tfzoo.detector.reading.tracer import Tracer
from tfzoo.detector.tensorflow.selection import ImageCandidates, as_exported, decoded
from tfzoo.detector.textproto import Message
from tfzoo.detector.training import layers, pipeline, processing
from tfzoo.detector.training.anchors import make_anchors
from tfzoo.graph import Tensor
from tfzoo.graph.builder import Builder
from tfzoo.graph.interpreter import unknown
from tfzoo_runtime.errors import TfzooError

_FASTER_RCNN_SCALES = np.array([10.0, 10.0, 5.0, 5.0])


@dataclass
class Trunk:
    """The layers that see the whole image, now fed by `image`."""

    add: Builder
    model: Message
    image: Tensor
    resizing: pipeline.Resizing
    clip_first: bool

    def __post_init__(self) -> None:
        graph = self.add.graph
        self.forward = layers.forward_pass(graph, self.image)
        self.heads = layers.predictions(graph, self.forward)
        layers.set_batch(graph, self.image, self.heads.boxes + self.heads.classes, 1)
        self.tracer = Tracer(graph, {self.image: unknown((1, *self.resizing.padded, 3))})

    def anchors(self, generator: Message, labels: int) -> np.ndarray:
        """Returns the anchors, checked against the layers: the config may be another model's."""
        boxes = [self.tracer.shape(head) for head in self.heads.boxes]
        scores = [self.tracer.shape(head) for head in self.heads.classes]
        made = make_anchors(generator, [(s[1], s[2]) for s in boxes], self.resizing)
        _require([a.size for a in made], [int(np.prod(s)) for s in boxes], "anchors", generator)
        expected = [len(anchors) * labels for anchors in made]
        _require(expected, [int(np.prod(s)) for s in scores], "num_classes", generator)
        return np.concatenate(made)

    def predict(
        self, anchors: np.ndarray, labels: int, scales: np.ndarray
    ) -> tuple[Tensor, Tensor]:
        """Returns boxes [1, n, 1, 4] and logits [1, n, labels]."""
        add = self.add
        encodings = add.concat([add.reshape(head, 1, -1, 4) for head in self.heads.boxes], 1)
        logits = add.concat([add.reshape(head, 1, -1, labels) for head in self.heads.classes], 1)
        boxes = decoded(add, encodings, add.tensor(anchors), scales)
        return add.reshape(boxes, 1, -1, 1, 4), logits


def _require(described: list[int], actual: list[int], what: str, message: Message) -> None:
    if described != actual:
        raise TfzooError(
            f"By its {what}, {message.file} calls for layers of {described} values, and the "
            f"checkpoint's have {actual}. Name the config that this checkpoint was trained with "
            "in model.detector.pipeline_config."
        )


def single_shot(trunk: Trunk) -> None:
    add, model, post = trunk.add, trunk.model, trunk.model["post_processing"]
    added = model.get("add_background_class", True)
    labels = model.get("num_classes", 0) + added
    function = replace(
        pipeline.score_function(post),
        has_background=added or model.get("explicit_background_class", False),
        head_op=pipeline.head_op(model["box_predictor"]),
    )
    anchors = trunk.anchors(model["anchor_generator"], labels)
    boxes, logits = trunk.predict(anchors, labels, pipeline.box_scales(model))
    height, width = np.divide(trunk.resizing.resized, trunk.resizing.padded)
    settings = pipeline.suppression(post, (height, width), trunk.clip_first)
    scores = processing.class_scores(add, logits, function)
    classes = labels - function.has_background
    candidates = ImageCandidates(boxes, scores, len(anchors), classes, share_boxes=True)
    processing.name_outputs(add, as_exported(add, candidates, settings))


def with_proposals(trunk: Trunk) -> None:
    add, model, graph = trunk.add, trunk.model, trunk.add.graph
    if model.get("number_of_stages", 2) < 2:
        raise pipeline.unsupported("it was trained for proposals only")
    crop, cropped = layers.crops(graph, trunk.forward)

    def crops_of(boxes: Tensor, count: int) -> Tensor:
        boxes, images = add.reshape(boxes, count, 4), np.zeros(count, int)
        return add("CropAndResize", crop.inputs[0], boxes, images, crop.inputs[3])

    proposals, first = _propose(trunk)
    count = first.total
    start = crops_of(
        add("RealDiv", proposals["boxes"], np.array(trunk.resizing.padded * 2, float)), count
    )
    graph.redirect(cropped, start)
    heads = layers.predictions(graph, layers.forward_pass(graph, start))
    layers.set_batch(graph, start, heads.boxes + heads.classes + heads.masks, count)
    tracer = trunk.tracer.with_given({start: unknown((count, *_crop_shape(trunk, start)))})

    classes, post = model.get("num_classes", 0), model["second_stage_post_processing"]
    _require([classes + 1], [tracer.shape(heads.classes[0])[-1]], "num_classes", model)
    encodings = add.reshape(heads.boxes[0], 1, count, -1, 4)
    anchors = add.reshape(proposals["boxes"], 1, count, 1, 4)
    boxes = decoded(add, encodings, anchors, _FASTER_RCNN_SCALES)
    logits = add.reshape(heads.classes[0], 1, count, classes + 1)
    scores = processing.class_scores(add, logits, pipeline.score_function(post))
    second = pipeline.suppression(post, trunk.resizing.resized, trunk.clip_first)
    second = replace(second, relative=True)
    candidates = ImageCandidates(boxes, scores, count, classes, share_boxes=False)
    found = as_exported(add, candidates, second, valid=proposals["count"])

    masks = None
    if heads.masks:
        again = crops_of(found["boxes"], second.total)
        logits = layers.duplicate(graph, start, heads.masks[0], again)
        layers.set_batch(graph, again, [logits], second.total)
        masks = _own_masks(add, logits, tracer.shape(heads.masks[0])[1:], found, second.total)
    processing.name_outputs(add, found, masks)


def _propose(trunk: Trunk) -> tuple[dict[str, Tensor], Settings]:
    model, most = trunk.model, pipeline.count(trunk.model, "first_stage_max_proposals", 300)
    settings = Settings(
        iou=pipeline.overlap(model, "first_stage_nms_iou_threshold", 0.7),
        score_threshold=model.get("first_stage_nms_score_threshold", 0.0),
        per_class=most,
        total=most,
        window=trunk.resizing.resized,
        clip_first=trunk.clip_first,
    )
    anchors = trunk.anchors(model["first_stage_anchor_generator"], 2).clip(
        0, trunk.resizing.padded * 2
    )
    boxes, logits = trunk.predict(anchors, 2, _FASTER_RCNN_SCALES)
    scores = processing.class_scores(trunk.add, logits, pipeline.ScoreFunction("Softmax"))
    candidates = ImageCandidates(boxes, scores, len(anchors), 1, share_boxes=True)
    return as_exported(trunk.add, candidates, settings), settings


def _crop_shape(trunk: Trunk, crops: Tensor) -> tuple[int, ...]:
    features, _, _, size = crops.inputs
    return (*trunk.tracer.value(size), trunk.tracer.shape(features)[3])


def _own_masks(
    add: Builder, logits: Tensor, shape: tuple[int, ...], found: dict[str, Tensor], count: int
) -> Tensor:
    """Returns each detection's mask for its own class."""
    height, width, kinds = shape
    masks = add.reshape(add("Transpose", logits, [0, 3, 1, 2]), count * kinds, height, width)
    if kinds > 1:
        classes = add.cast(add.reshape(found["classes"], count), np.int32)
        masks = add.gather(masks, add("Add", classes, np.arange(count) * kinds))
    return add.reshape(add("Sigmoid", masks), 1, count, height, width)
