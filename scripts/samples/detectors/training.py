"""Training on drawn shapes, in a graph that reads its batches from a queue."""

from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw

from scripts.samples.detectors import networks
from scripts.samples.detectors.ends import BOX_SCALES
from scripts.samples.tf1 import Tensor, v1
from tfzoo.detector.boxes import from_centres
from tfzoo.tf import tf
from tfzoo_runtime.overlap import iou

SIZE, BATCH, SAMPLED = 96, 8, 8
_OVERLAP = 0.45


class Scene(NamedTuple):
    image: np.ndarray
    boxes: np.ndarray  # in fractions of the image
    labels: np.ndarray  # from 1


def make_scene(rng: np.random.Generator, size: int = SIZE) -> Scene:
    ground = Image.fromarray(rng.integers(80, 176, (4, 4, 3), np.uint8))
    canvas = ground.resize((size, size), Image.Resampling.BICUBIC)
    boxes = from_centres(rng.uniform(0.2, 0.8, (4, 2)), rng.uniform(0.18, 0.4, (4, 2)))
    boxes = boxes[~np.tril(iou(boxes[:, None], boxes) > 0.05, -1).any(1)]
    labels = rng.integers(1, 3, len(boxes))
    pen = ImageDraw.Draw(canvas)
    for box, label in zip(boxes * size, labels, strict=True):
        colour = 128 + rng.choice([-1, 1], 3) * rng.integers(60, 128, 3)
        (pen.rectangle, pen.ellipse)[label - 1](box[[1, 0, 3, 2]].tolist(), tuple(colour.tolist()))
    image = np.asarray(canvas) + rng.normal(0, 5, (size, size, 3))
    return Scene(image.clip(0, 255).astype(np.uint8), boxes, labels)


def _targets(scene: Scene, anchors: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each anchor its label, its box's encoding, and that box."""
    overlaps = iou(anchors[:, None], scene.boxes)
    nearest = overlaps.argmax(1)
    boxes, sizes = scene.boxes[nearest], anchors[:, 2:] - anchors[:, :2]
    shift = (boxes[:, :2] + boxes[:, 2:] - anchors[:, :2] - anchors[:, 2:]) / 2 / sizes
    encodings = np.hstack([shift, np.log((boxes[:, 2:] - boxes[:, :2]) / sizes)]) * BOX_SCALES
    return scene.labels[nearest] * (overlaps.max(1) > _OVERLAP), encodings, boxes


def _example(rng: np.random.Generator, anchors: np.ndarray) -> list[np.ndarray]:
    scene = make_scene(rng)
    near = scene.boxes[rng.integers(len(scene.boxes), size=SAMPLED)]
    spread = rng.choice([0.02, 0.06, 0.2], (SAMPLED, 1))
    centres = (near[:, :2] + near[:, 2:]) / 2 + spread * rng.normal(size=(SAMPLED, 2))
    sizes = (near[:, 2:] - near[:, :2]) * np.exp(2 * spread * rng.normal(size=(SAMPLED, 2)))
    proposals = from_centres(centres.clip(0.05, 0.95), sizes).clip(0, 1)
    labels, encodings, boxes = _targets(scene, proposals)
    # Each mask pixel's distance from its shape's centre, in half sides.
    along = np.linspace(proposals[:, :2], proposals[:, 2:], networks.MASK, axis=-1)
    low, high = boxes[:, :2, None], boxes[:, 2:, None]
    away = np.abs(2 * (along - low) / (high - low) - 1)
    y, x = away[:, 0, :, None], away[:, 1, None, :]
    masks = np.where(labels[:, None, None] == 2, np.hypot(y, x), np.maximum(y, x)) <= 1
    first = _targets(scene, anchors)[:2]
    return [scene.image * (2 / 255) - 1, *first, proposals, labels, encodings, masks]


def _box_loss(encodings: Tensor, targets: Tensor, matched: Tensor) -> Tensor:
    return v1.losses.huber_loss(targets, encodings, matched[..., None])


class Trainer:
    def __init__(self, family: str, steps: int) -> None:
        self._family, self._steps = family, steps
        levels = len(networks.STRIDES) if family == "ssd" else 1
        count = sum(3 * (SIZE // stride) ** 2 for stride in networks.STRIDES[:levels])
        shapes = [[SIZE, SIZE, 3], [count], [count, 4], [SAMPLED, 4], [SAMPLED], [SAMPLED, 4]]
        shapes.append([SAMPLED, networks.MASK, networks.MASK])
        self._feeds = [v1.placeholder(tf.float32, [BATCH, *shape]) for shape in shapes]
        queue = tf.queue.FIFOQueue(1, [tf.float32] * len(shapes), [f.shape for f in self._feeds])
        self._enqueue = queue.enqueue(self._feeds)
        self._images, labels, targets, *second = queue.dequeue()

        width = networks.LABELS if family == "ssd" else 2
        features, self._anchors, encodings, logits = networks.first_stage(
            self._images, width, levels
        )
        matched = tf.sign(labels)
        wanted = tf.one_hot(tf.cast(labels if family == "ssd" else matched, tf.int32), width)
        entropy = v1.losses.sigmoid_cross_entropy(wanted, logits, 1 + 4 * matched[..., None])
        self._loss = 10 * entropy + _box_loss(encodings, targets, matched)
        if family != "ssd":
            self._loss += self._second_loss(features, *second)
        step = v1.train.get_or_create_global_step()
        rate = v1.train.cosine_decay(0.004, step, max(steps, 1))
        self._descend = v1.train.AdamOptimizer(rate).minimize(self._loss, step)

    def _second_loss(
        self, features: Tensor, proposals: Tensor, labels: Tensor, targets: Tensor, masks: Tensor
    ) -> Tensor:
        crops = networks.box_features(features, proposals, SAMPLED)
        encodings, logits = networks.box_heads(crops, SAMPLED)
        wanted, matched = tf.one_hot(tf.cast(labels, tf.int32), networks.LABELS), tf.sign(labels)
        own = tf.reduce_sum(encodings * wanted[..., 1:, None], 2)
        loss = v1.losses.softmax_cross_entropy(wanted, logits) + _box_loss(own, targets, matched)
        if self._family == "mask_rcnn":
            found = tf.reshape(networks.mask_head(crops, tf.maximum(labels - 1, 0)), masks.shape)
            loss += v1.losses.sigmoid_cross_entropy(masks, found, matched[..., None, None])
        return loss

    def run(self, session: v1.Session) -> float:
        """Returns the last loss."""
        rng, loss = np.random.default_rng(0), np.nan
        session.run(v1.global_variables_initializer())
        anchors = session.run(self._anchors, {self._images: np.zeros(self._images.shape)}) / SIZE
        if self._family != "ssd":
            anchors = anchors.clip(0, 1)
        for _ in range(self._steps):
            batch = zip(*(_example(rng, anchors) for _ in range(BATCH)), strict=True)
            session.run(self._enqueue, dict(zip(self._feeds, map(np.stack, batch), strict=True)))
            loss, _ = session.run([self._loss, self._descend])
        return float(loss)
