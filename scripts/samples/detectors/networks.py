"""The layers, and the inference graphs around them."""

from dataclasses import replace

import numpy as np

from scripts.samples.detectors import ends
from scripts.samples.detectors.ends import Style
from scripts.samples.tf1 import Tensor, kernel, v1, vector
from tfzoo.tf import tf

CLASSES = ("rectangle", "ellipse")
LABELS = len(CLASSES) + 1
PROPOSALS, CROP, MASK = 16, 8, 12
STRIDES = (8, 16)
# Heights and widths of the anchors of a cell, as a multiscale_anchor_generator has them.
ANCHORS = {
    stride: [(3 * stride / np.sqrt(ratio), 3 * stride * np.sqrt(ratio)) for ratio in (1, 2, 0.5)]
    for stride in STRIDES
}


def conv(
    x: Tensor, name: str, width: int, size: int = 3, stride: int = 1, last: bool = False
) -> Tensor:
    with v1.variable_scope(name, reuse=v1.AUTO_REUSE):
        weights = kernel("weights", [size, size, x.shape[-1], width], 0.1 if last else 1)
        y = tf.nn.bias_add(tf.nn.conv2d(x, weights, stride, "SAME"), vector("biases", width))
        return y if last else tf.nn.relu6(y)


def dense(x: Tensor, name: str, width: int) -> Tensor:
    with v1.variable_scope(name, reuse=v1.AUTO_REUSE):
        weights = kernel("weights", [x.shape[-1], width], 0.1)
        return tf.nn.bias_add(tf.matmul(x, weights), vector("biases", width))


def batch_of(x: Tensor) -> Tensor:
    return x.shape[0] or tf.shape(x)[0]


def first_stage(images: Tensor, labels: int, levels: int) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """Features, anchors in pixels, box encodings and logits."""
    x = images
    for index, (width, stride) in enumerate([(12, 2), (16, 2), (24, 2), (24, 1), (24, 1)]):
        x = conv(x, f"FeatureExtractor/Conv2d_{index}", width, stride=stride)
    maps = [x] + [conv(x, "FeatureExtractor/Conv2d_5", 32, stride=2) for _ in range(levels - 1)]
    anchors, encodings, logits = [], [], []
    for index, (features, stride) in enumerate(zip(maps, STRIDES, strict=False)):
        anchors.append(ends.grid_anchors(features, stride, np.float32(ANCHORS[stride]).tolist()))
        for name, width, found in (("BoxEncoding", 4, encodings), ("Class", labels, logits)):
            head = conv(features, f"BoxPredictor_{index}/{name}Predictor", 3 * width, last=True)
            found.append(tf.reshape(head, [batch_of(images), -1, width]))
    return x, tf.concat(anchors, 0), tf.concat(encodings, 1), tf.concat(logits, 1)


def box_features(features: Tensor, boxes: Tensor, count: int) -> Tensor:
    """From `count` boxes of each image, in fractions of it."""
    images = tf.reshape(tf.range(batch_of(features))[:, None] * tf.ones([count], tf.int32), [-1])
    crops = tf.image.crop_and_resize(features, tf.reshape(boxes, [-1, 4]), images, [CROP] * 2)
    pooled = tf.nn.max_pool2d(crops, 2, 2, "VALID")
    return conv(conv(pooled, "SecondStage/Conv2d_0", 32), "SecondStage/Conv2d_1", 32)


def box_heads(features: Tensor, count: int) -> tuple[Tensor, Tensor]:
    flat = tf.reshape(features, [batch_of(features), np.prod(features.shape[1:])])
    encodings = dense(flat, "SecondStage/BoxEncodingPredictor", 4 * len(CLASSES))
    logits = dense(flat, "SecondStage/ClassPredictor", LABELS)
    return tf.reshape(encodings, [-1, count, len(CLASSES), 4]), tf.reshape(
        logits, [-1, count, LABELS]
    )


def mask_head(features: Tensor, classes: Tensor) -> Tensor:
    """The logits of each box's mask for its class."""
    x = v1.image.resize_bilinear(features, [MASK, MASK], align_corners=True)
    x = conv(conv(x, "SecondStage/Mask_0", 8), "SecondStage/Mask_1", len(CLASSES), last=True)
    masks = tf.reshape(tf.transpose(x, [0, 3, 1, 2]), [-1, MASK, MASK])
    classes = tf.reshape(tf.cast(classes, tf.int32), [-1])
    return tf.gather(masks, tf.range(tf.size(classes)) * len(CLASSES) + classes)


def export(family: str, style: Style) -> None:
    """Builds the inference graph, from `image_tensor` to `detection_*`."""
    shape = [None if style.loops else 1, None, None, 3]
    images, sizes = ends.preprocess(style, v1.placeholder(tf.uint8, shape, "image_tensor"))
    whole = tf.cast(tf.shape(images)[1:3], tf.float32)
    build = _one_stage if family == "ssd" else _two_stages
    features, (boxes, scores, classes, count) = build(style, images, sizes, whole)
    tf.identity(boxes, "detection_boxes")
    tf.identity(scores, "detection_scores")
    tf.identity(classes + 1, "detection_classes")
    tf.identity(tf.cast(count, tf.float32), "num_detections")
    if family == "mask_rcnn":
        logits = mask_head(box_features(features, boxes, style.total), classes)
        tf.reshape(tf.sigmoid(logits), [-1, style.total, MASK, MASK], "detection_masks")


def _all_valid(logits: Tensor) -> Tensor:
    return tf.fill([batch_of(logits)], tf.shape(logits)[1])


def _one_stage(
    style: Style, images: Tensor, sizes: Tensor, whole: Tensor
) -> tuple[Tensor, list[Tensor]]:
    features, anchors, encodings, logits = first_stage(images, LABELS, len(STRIDES))
    with tf.name_scope("Postprocessor"):
        boxes = ends.decode(encodings, anchors / tf.tile(whole, [2]))[:, :, None]
        scores, valid = ends.class_scores(style, logits), _all_valid(logits)
        return features, ends.suppress(
            style, boxes, scores, sizes / whole, valid, len(CLASSES), 0.5
        )


def _two_stages(
    style: Style, images: Tensor, sizes: Tensor, whole: Tensor
) -> tuple[Tensor, list[Tensor]]:
    features, anchors, encodings, logits = first_stage(images, 2, 1)
    limits = tf.tile(whole, [2])
    boxes = ends.decode(encodings, tf.maximum(tf.minimum(anchors, limits), 0))[:, :, None]
    first = replace(
        style, softmax=True, logit_scale=1, threshold=0.0, per_class=PROPOSALS, total=PROPOSALS
    )
    scores, windows = ends.class_scores(first, logits), whole + tf.zeros_like(sizes)
    proposals, _, _, valid = ends.suppress(
        first, boxes, scores, windows, _all_valid(logits), 1, 0.7
    )
    encodings, logits = box_heads(box_features(features, proposals, PROPOSALS), PROPOSALS)
    with tf.name_scope("SecondStagePostprocessor"):
        boxes = ends.decode(encodings, (proposals * limits)[:, :, None])
        scores = ends.class_scores(replace(style, softmax=True), logits)
        return features, ends.suppress(style, boxes, scores, sizes, valid, len(CLASSES), 0.5)
