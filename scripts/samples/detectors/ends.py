"""Pre- and post-processing in the forms that the Object Detection API's exporters write."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from scripts.samples.tf1 import Tensor, v1
from tfzoo.tf import tf

BOX_SCALES = (10.0, 10.0, 5.0, 5.0)


@dataclass(frozen=True)
class Style:
    """The samples have the defaults. Tests make the other kinds."""

    size: int = 96
    longest: int | None = None  # keep the aspect ratio, up to this side
    pad: bool = False
    explicit_padding: bool = False  # the first layer's, right after the resize, as since 2020
    loops: bool = True  # False as in an export for a batch of one
    clip_first: bool = False  # and filter scores by hand, as exporters did until 2018
    combined: bool = False
    soft_sigma: float = 0.0
    softmax: bool = False
    logit_scale: float = 1.0
    threshold: float = 1e-8
    per_class: int = 20
    total: int = 20


def over_batch(
    style: Style, function: Callable[..., Any], batches: list[Tensor], types: list[Any]
) -> Any:
    if style.loops:
        return v1.map_fn(lambda one: list(function(*one)), batches, fn_output_signature=types)
    results = function(*(tf.unstack(batch, 1)[0] for batch in batches))
    return [tf.stack([result]) for result in results]


def preprocess(style: Style, images: Tensor) -> tuple[Tensor, Tensor]:
    """The network's input, and each image's height and width in it without padding."""

    def resize(image: Tensor) -> tuple[Tensor, Tensor]:
        def fitted(height: int, width: int) -> Tensor:
            keep = style.longest is not None
            return v1.image.resize_images(image, [height, width], preserve_aspect_ratio=keep)

        if style.longest is None:
            return fitted(style.size, style.size), tf.constant([style.size] * 2)
        short, long = style.size, style.longest
        wide = tf.shape(image)[0] < tf.shape(image)[1]
        resized = tf.cond(wide, lambda: fitted(short, long), lambda: fitted(long, short))
        size = tf.shape(resized)[:2]
        if style.pad:
            resized = tf.pad(resized, [[0, long - size[0]], [0, long - size[1]], [0, 0]])
            resized.set_shape([long, long, 3])
        return resized, size

    with tf.name_scope("Preprocessor"):
        x = tf.cast(images, tf.float32)
        if style.explicit_padding:
            x, sizes = over_batch(style, resize, [(2 / 255) * x - 1], [tf.float32, tf.int32])
            x = tf.pad(x, [[0, 0], [8, 8], [8, 8], [0, 0]])
        else:
            x, sizes = over_batch(style, resize, [x], [tf.float32, tf.int32])
            x = (2 / 255) * x - 1
        return x, tf.cast(sizes, tf.float32)


def grid_anchors(features: Tensor, stride: int, sizes: list[tuple[float, float]]) -> Tensor:
    """In pixels."""
    steps = [(tf.cast(tf.range(tf.shape(features)[i]), tf.float32) + 0.5) * stride for i in (1, 2)]
    centres = tf.reshape(tf.stack(tf.meshgrid(*steps, indexing="ij"), -1), [-1, 1, 2])
    half = tf.constant(sizes) / 2
    return tf.reshape(tf.concat([centres - half, centres + half], -1), [-1, 4])


def decode(encodings: Tensor, anchors: Tensor) -> Tensor:
    """`anchors` broadcast to the shape of `encodings`."""
    shape = tf.shape(encodings)
    top, left, bottom, right = _columns(anchors + tf.zeros_like(encodings))
    y, x, h, w = (part / scale for part, scale in zip(_columns(encodings), BOX_SCALES, strict=True))
    height, width = bottom - top, right - left
    y, x = top + (y + 0.5) * height, left + (x + 0.5) * width
    h, w = tf.exp(h) * height / 2, tf.exp(w) * width / 2
    return tf.reshape(tf.transpose(tf.stack([y - h, x - w, y + h, x + w])), shape)


def _columns(boxes: Tensor) -> list[Tensor]:
    return tf.unstack(tf.transpose(tf.reshape(boxes, [-1, 4])), 4)


def class_scores(style: Style, logits: Tensor) -> Tensor:
    scores = (tf.nn.softmax if style.softmax else tf.sigmoid)(logits / style.logit_scale)
    return tf.slice(scores, [0, 0, 1], [-1, -1, -1])


def suppress(
    style: Style,
    boxes: Tensor,
    scores: Tensor,
    windows: Tensor,
    valid: Tensor,
    classes: int,
    iou: float,
) -> list[Tensor]:
    """Boxes in fractions of the window, scores, classes from 0, and their number."""
    if style.combined:
        limits = (style.per_class, style.total, iou, style.threshold)
        return list(tf.image.combined_non_max_suppression(boxes, scores, *limits))

    def one_image(boxes: Tensor, scores: Tensor, window: Tensor, valid: Tensor) -> list[Tensor]:
        limits = tf.concat([window, window], 0)
        rows = []
        for label in range(classes):
            own = boxes[:valid, tf.minimum(label, tf.shape(boxes)[1] - 1)]
            own, kept_scores = _one_class(style, own, scores[:valid, label], limits, iou)
            labels = tf.zeros_like(kept_scores) + label
            rows.append(tf.concat([own, tf.stack([kept_scores, labels], 1)], 1))
        table = tf.concat(rows, 0)
        clipped, table = _clipped(table[:, :4], table, limits)
        count = tf.minimum(style.total, tf.shape(table)[0])
        best = tf.nn.top_k(table[:, 4], count).indices
        results = [tf.gather(part, best) for part in (clipped / limits, table[:, 4], table[:, 5])]
        return [*(_padded(style, result, count) for result in results), count]

    types = [tf.float32] * 3 + [tf.int32]
    return over_batch(style, one_image, [boxes, scores, windows, valid], types)


def _one_class(
    style: Style, boxes: Tensor, scores: Tensor, limits: Tensor, iou: float
) -> tuple[Tensor, Tensor]:
    if style.clip_first:
        boxes, scores = _clipped(*_where(scores > style.threshold, boxes, scores), limits)
    most = tf.minimum(style.per_class, tf.shape(boxes)[0])
    if style.clip_first:
        kept = tf.raw_ops.NonMaxSuppressionV2(
            boxes=boxes, scores=scores, max_output_size=most, iou_threshold=iou
        )
        return tf.gather(boxes, kept), tf.gather(scores, kept)
    kept, scores = tf.image.non_max_suppression_with_scores(
        boxes, scores, most, iou, style.threshold, style.soft_sigma
    )
    return tf.gather(boxes, kept), scores


def _where(condition: Tensor, *tensors: Tensor) -> list[Tensor]:
    indices = tf.reshape(tf.where(condition), [-1])
    return [tf.gather(tensor, indices) for tensor in tensors]


def _clipped(boxes: Tensor, beside: Tensor, limits: Tensor) -> list[Tensor]:
    boxes = tf.maximum(tf.minimum(boxes, limits), 0)
    return _where(tf.reduce_prod(boxes[:, 2:] - boxes[:, :2], 1) > 0, boxes, beside)


def _padded(style: Style, rows: Tensor, count: Tensor) -> Tensor:
    def pad() -> Tensor:
        return tf.pad(rows, [[0, style.total - count]] + [[0, 0]] * (len(rows.shape) - 1))

    return tf.cond(count < style.total, pad, lambda: rows) if style.clip_first else pad()
