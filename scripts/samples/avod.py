"""Make the AVOD sample: `python -m scripts.samples.avod`.

A narrow detector with AVOD's structure and tensor names, trained briefly on synthetic KITTI frames.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from scripts.samples.tf1 import Tensor, batch_norm, dropout, kernel, legacy_graph, save, v1, vector
from tfzoo.storage.paths import ZOO
from tfzoo.tasks.kitti.encode import DEPTH, HIGH, LOW, WIDTH, encode_frame
from tfzoo.tasks.kitti.synthetic import synthetic_frame
from tfzoo.tf import tf

RASTER = [140, 160, 6]
IMAGE = [48, 160]
ANCHOR_SIZES = [[3.6, 1.6, 1.55], [4.3, 1.6, 1.5]]
STEPS = 300
PREFIX = ZOO / "avod" / "sample" / f"avod_sample-{STEPS:08d}"


@dataclass
class Stage:
    """What one of the two stages says about the boxes that it was given."""

    boxes: Tensor
    logits: Tensor
    offsets: Tensor


def build(training: bool, classes: int = 1) -> tuple[dict[str, Tensor], list[Stage]]:
    inputs = _placeholders()
    with tf.name_scope("bev_input/"):
        raster = tf.expand_dims(inputs["bev_input_pl"], 0)
    with tf.name_scope("img_input/"):
        image = v1.image.resize_bilinear(tf.expand_dims(inputs["img_input_pl"], 0), IMAGE) - 95.0
    with v1.variable_scope("bev_vgg_pyr"):
        bev = _pyramid(tf.pad(raster, [[0, 0], [4, 0], [0, 0], [0, 0]]), training)[:, 4:]
    with v1.variable_scope("img_vgg_pyr"):
        img = _pyramid(image, training)
    masks = _path_drop() if training else [tf.constant(1.0)] * 2

    anchors = inputs["anchors_pl"]
    thin = [
        _convolve(img, "img_bottleneck/bottleneck", 1, training, size=1),
        _convolve(bev, "bev_bottleneck/bottleneck", 1, training, size=1),
    ]
    windows = [inputs["img_anchors_norm_pl"], inputs["bev_anchors_norm_pl"]]
    crops = _fuse(thin, windows, masks, 3)
    with v1.variable_scope("anchor_predictor"):
        first = Stage(
            anchors,
            _dense(_hidden(crops, "cls_fc6", training), "cls_fc8", 2),
            _dense(_hidden(crops, "reg_fc6", training), "reg_fc8", 6, gain=0.05),
        )
    with tf.name_scope("proposals"):
        moved = _move(anchors, first.offsets)
        objectness = tf.nn.softmax(first.logits)[:, 1]
        with tf.name_scope("nms"):
            limit = 1024 if training else 300
            kept = tf.image.non_max_suppression(_from_above(moved), objectness, limit, 0.8)
            proposals = tf.stop_gradient(tf.gather(moved, kept))

    windows = [_from_camera(proposals, inputs), _from_above(proposals)]
    crops = _fuse([img, bev], windows, masks, 5)
    with v1.variable_scope("box_predictor"):
        hidden = _hidden(_hidden(crops, "fc6", training), "fc7", training)
        second = Stage(
            proposals, _dense(hidden, "cls_out", classes + 1), _dense(hidden, "off_out", 6, 0.05)
        )
        angle = _dense(hidden, "ang_out", 2, gain=0.05) + np.float32([1, 0])
    _select(second, tf.atan2(angle[:, 1], angle[:, 0]), inputs["ground_plane"])
    return inputs, [first, second]


def _placeholders() -> dict[str, Tensor]:
    shapes = {
        "bev_input/bev_input_pl": RASTER,
        "img_input/img_input_pl": [None, None, 3],
        "pl_anchors/anchors_pl": [None, 6],
        "pl_anchors/bev_anchor_projections/bev_anchors_norm_pl": [None, 4],
        "pl_anchors/img_anchor_projections/img_anchors_norm_pl": [None, 4],
        "pl_anchors/sample_info/frame_calib_p2": [3, 4],
        "pl_anchors/sample_info/ground_plane": [4],
    }
    return {
        name.rpartition("/")[2]: v1.placeholder(tf.float32, shape, name)
        for name, shape in shapes.items()
    }


def _convolve(x: Tensor, scope: str, channels: int, training: bool, size: int = 3) -> Tensor:
    with v1.variable_scope(scope):
        x = tf.nn.conv2d(x, kernel("weights", [size, size, x.shape[-1], channels]), 1, "SAME")
        return tf.nn.relu(batch_norm(x, "BatchNorm", training, scale=False))


def _pyramid(x: Tensor, training: bool) -> Tensor:
    skips = []
    for level, channels in ((1, 8), (2, 16)):
        skips.append(_convolve(x, f"conv{level}/conv{level}_1", channels, training))
        x = tf.nn.max_pool2d(skips[-1], 2, 2, "VALID")
    x = _convolve(x, "conv3/conv3_1", 32, training)
    for level in (2, 1):
        skip = skips.pop()
        with v1.variable_scope(f"upconv{level}"):
            weights = kernel("weights", [3, 3, skip.shape[-1], x.shape[-1]])
            x = tf.nn.conv2d_transpose(x, weights, skip.shape, 2, "SAME")
            x = tf.nn.relu(batch_norm(x, "BatchNorm", training, scale=False))
        x = _convolve(tf.concat([skip, x], 3), f"pyramid_fusion{level}", 8, training)
    return x


def _path_drop() -> list[Tensor]:
    """Masks for the image and the raster: each is 0 one time in ten, but never both."""

    def choose(condition: Tensor, then: Any = 1.0, otherwise: Any = 0.0) -> Tensor:
        with tf.name_scope("case"):
            return v1.cond(condition, lambda: tf.identity(then), lambda: tf.identity(otherwise))

    with tf.name_scope("rpn_path_drop"):
        draws = v1.random_uniform([3])
        wishes = [choose(draws[0] < 0.9), choose(draws[1] < 0.9)]
        spares = [choose(draws[2] > 0.5), choose(draws[2] <= 0.5)]
        either = wishes[0] + wishes[1] > 0
        return [choose(either, wish, spare) for wish, spare in zip(wishes, spares, strict=True)]


def _fuse(maps: list[Tensor], windows: list[Tensor], masks: list[Tensor], size: int) -> Tensor:
    """The mean of each box's crops from both sensors, flattened."""
    with tf.name_scope("roi_pooling"):
        indices = tf.zeros(tf.shape(windows[0])[:1], tf.int32)
        img, bev = (
            tf.image.crop_and_resize(features * mask, window, indices, [size, size])
            for features, window, mask in zip(maps, windows, masks, strict=True)
        )
        return tf.reshape((img + bev) / (masks[0] + masks[1]), [-1, size * size * img.shape[-1]])


def _dense(x: Tensor, scope: str, size: int, gain: float = 1.0) -> Tensor:
    with v1.variable_scope(scope):
        product = tf.matmul(x, kernel("weights", [x.shape[-1], size], gain))
        return tf.nn.bias_add(product, vector("biases", size))


def _hidden(x: Tensor, scope: str, training: bool) -> Tensor:
    x = tf.nn.relu(_dense(x, scope, 32))
    with tf.name_scope(f"{scope}_drop"):
        return dropout(x, 0.5, training)


def _move(boxes: Tensor, offsets: Tensor) -> Tensor:
    extents = boxes[:, 3:]
    return tf.concat([boxes[:, :3] + offsets[:, :3] * extents, extents * tf.exp(offsets[:, 3:])], 1)


def _from_above(boxes: Tensor) -> Tensor:
    x, _, z, across, _, ahead = tf.unstack(boxes, axis=1)
    row, column = HIGH[2] - z, x - LOW[0]
    edges = [row - ahead / 2, column - across / 2, row + ahead / 2, column + across / 2]
    return tf.stack(edges, 1) / [DEPTH, WIDTH, DEPTH, WIDTH]


def _from_camera(boxes: Tensor, inputs: dict[str, Tensor]) -> Tensor:
    """The window of each box's near face."""
    size = tf.cast(tf.shape(inputs["img_input_pl"])[:2], tf.float32)
    edges = []
    for corner in ([-0.5, -1, -0.5], [0.5, 0, -0.5]):
        points = tf.concat([boxes[:, :3] + boxes[:, 3:] * corner, tf.ones_like(boxes[:, :1])], 1)
        u, v, depth = tf.unstack(tf.matmul(inputs["frame_calib_p2"], points, transpose_b=True))
        edges += [v / depth / size[0], u / depth / size[1]]
    return tf.stack(edges, 1)


def _select(stage: Stage, heading: Tensor, ground: Tensor) -> None:
    with tf.name_scope("avod_regression"):
        aligned = _move(stage.boxes, stage.offsets)
        # Without an axis, as in AVOD, where it hides the rank from a converter.
        x, y, z, across, tall, ahead = (
            tf.squeeze(column) for column in tf.split(aligned, 6, axis=1)
        )
        boxes = tf.stack([x, y, z, across, ahead, tall, tf.zeros_like(x)], 1)
        bottom = ground[0] * x + ground[1] * y + ground[2] * z + ground[3]
        sides = [x + across * side for side in (0.5, 0.5, -0.5, -0.5)]
        ends = [z + ahead * end for end in (0.5, -0.5, -0.5, 0.5)]
        outline = tf.stack([*sides, *ends, bottom, bottom + tall], 1)
    softmax = tf.nn.softmax(stage.logits)
    with tf.name_scope("avod_nms"):
        scores = tf.reduce_max(stage.logits[:, 1:], axis=1)
        kept = tf.image.non_max_suppression(_from_above(aligned), scores, 100, 0.01)
        for values in (stage.logits, softmax, aligned, boxes, outline, heading):
            tf.gather(values, kept)


def _loss(stage: Stage, cars: Tensor) -> Tensor:
    """A box within a metre of a car should say so, and move onto it."""
    gaps = cars[None, :, :3] - stage.boxes[:, None, :3]
    distances = tf.norm(gaps, axis=2)
    near = tf.cast(tf.reduce_min(distances, 1) < 1, tf.float32)
    gap = tf.gather(gaps, tf.argmin(distances, 1), batch_dims=1)
    wanted = tf.pad(gap / stage.boxes[:, 3:], [[0, 0], [0, 3]]) * near[:, None]
    wrong = tf.nn.sparse_softmax_cross_entropy_with_logits(tf.cast(near, tf.int32), stage.logits)
    return tf.reduce_mean(wrong * (1 + 4 * near)) + tf.reduce_mean((stage.offsets - wanted) ** 2)


def _add_memory_probe(graph_def: Any) -> None:
    """AVOD logs GPU memory with an op from tf.contrib, which current TensorFlow does not know."""
    graph_def.node.add(name="MaxBytesInUse", op="MaxBytesInUse", device="/device:GPU:0")


def main() -> None:
    rng = np.random.default_rng(0)
    with legacy_graph(), v1.Session() as session:
        step = v1.get_variable("global_step", initializer=0, trainable=False)
        inputs, stages = build(training=True)
        cars = v1.placeholder(tf.float32, [None, 7], "pl_labels/label_boxes_3d_pl")
        with v1.variable_scope("train_op"):
            loss = tf.add_n([_loss(stage, cars) for stage in stages])
            descend = v1.train.AdamOptimizer(0.003).minimize(loss, step)
            shadows = v1.train.ExponentialMovingAverage(0.9).apply(v1.trainable_variables())
        train = [descend, shadows, v1.get_collection(v1.GraphKeys.UPDATE_OPS)]
        session.run(v1.global_variables_initializer())
        for _ in range(STEPS):
            frame, boxes = synthetic_frame(rng)
            feeds = {
                inputs[name]: x for name, x in encode_frame(frame, RASTER, ANCHOR_SIZES).items()
            }
            last_loss, _ = session.run([loss, train], {**feeds, cars: boxes})
        save(session, PREFIX, _add_memory_probe)
    print(f"Wrote {PREFIX}, at a loss of {last_loss:.3f}")


if __name__ == "__main__":
    main()
