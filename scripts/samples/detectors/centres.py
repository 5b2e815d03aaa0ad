"""A CenterNet, trained on drawn shapes and saved as TensorFlow 2's exporter does."""

from pathlib import Path

import numpy as np

from scripts.samples.detectors.networks import CLASSES
from scripts.samples.detectors.training import BATCH, SIZE, Scene, make_scene
from scripts.samples.tf1 import Tensor
from tfzoo.tf import tf

STRIDE, DETECTIONS = 8, 10
CELLS = SIZE // STRIDE
# The width and the stride of each layer. The last gives a heat map, an offset and a size.
_LAYERS = ((12, 2), (16, 2), (24, 2), (24, 1), (24, 1), (24, 1), (len(CLASSES) + 4, 1))
_RARE = -3.0  # the logit that training starts from, since few cells hold a centre


class CenterNet(tf.Module):  # type: ignore[misc]
    def __init__(self, rng: np.random.Generator) -> None:
        super().__init__()
        self.kernels, self.biases, channels = [], [], 3
        for width, _ in _LAYERS:
            kernel = rng.normal(0, np.sqrt(2 / (9 * channels)), (3, 3, channels, width))
            self.kernels.append(tf.Variable(kernel, dtype=tf.float32))
            self.biases.append(tf.Variable(tf.zeros([width])))
            channels = width

    def heads(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """Returns each cell's logits, and its box's offset and size in cells."""
        x = images
        with tf.name_scope("center_net"):
            for number, (_, stride) in enumerate(_LAYERS):
                x = tf.nn.conv2d(
                    tf.nn.relu6(x) if number else x, self.kernels[number], stride, "SAME"
                )
                x = tf.nn.bias_add(x, self.biases[number])
        return x[..., : len(CLASSES)] + _RARE, x[..., len(CLASSES) :]

    def detect(self, input_tensor: Tensor) -> dict[str, Tensor]:
        def preprocessed(image: Tensor) -> Tensor:
            return tf.compat.v1.image.resize(image, [SIZE, SIZE]) * (2 / 255) - 1

        logits, shapes = self.heads(tf.map_fn(preprocessed, tf.cast(input_tensor, tf.float32)))
        heat = tf.sigmoid(logits)
        is_peak = tf.abs(heat - tf.nn.max_pool2d(heat, 3, 1, "SAME")) < 1e-6
        peaks = tf.reshape(heat * tf.cast(is_peak, tf.float32), [1, -1])
        scores, places = tf.nn.top_k(peaks, DETECTIONS)
        cells = places // len(CLASSES)
        offsets, sizes = tf.split(tf.gather(tf.reshape(shapes, [-1, 4]), cells), 2, -1)
        centres = tf.cast(tf.stack([cells // CELLS, cells % CELLS], -1), tf.float32) + offsets
        half = tf.maximum(sizes, 0) / 2
        corners = tf.concat([centres - half, centres + half], -1) / CELLS
        return {
            "detection_boxes": tf.clip_by_value(corners, 0, 1),
            "detection_scores": scores,
            "detection_classes": tf.cast(places % len(CLASSES) + 1, tf.float32),
            "num_detections": tf.reduce_sum(tf.cast(scores > 0, tf.float32), 1),
        }


def _example(scene: Scene) -> list[np.ndarray]:
    """Returns the image, its heat map, each cell's box, and which cells lie near a centre."""
    heat, shapes = np.zeros((CELLS, CELLS, len(CLASSES))), np.zeros((CELLS, CELLS, 4))
    grid = np.stack(np.mgrid[:CELLS, :CELLS], -1)
    for box, label in zip(scene.boxes * CELLS, scene.labels, strict=True):
        offsets = (box[:2] + box[2:]) / 2 - grid
        bump = np.exp(-np.square(offsets - 0.5).sum(-1))
        bump /= bump.max()
        is_nearest = bump > heat.max(-1)
        shapes[is_nearest, :2], shapes[is_nearest, 2:] = offsets[is_nearest], box[2:] - box[:2]
        heat[..., label - 1] = np.maximum(heat[..., label - 1], bump)
    return [scene.image * (2 / 255) - 1, heat, shapes, heat.max(-1, keepdims=True) > 0.3]


def write_export(folder: Path, steps: int) -> float:
    """Returns the last loss."""
    rng = np.random.default_rng(0)
    model = CenterNet(rng)
    optimiser = tf.keras.optimizers.Adam(tf.keras.optimizers.schedules.CosineDecay(0.004, steps))

    def descend(images: Tensor, heat: Tensor, shapes: Tensor, near: Tensor) -> Tensor:
        with tf.GradientTape() as tape:
            logits, found = model.heads(images)
            entropy = tf.nn.sigmoid_cross_entropy_with_logits(heat, logits)
            loss = tf.reduce_sum(entropy + near * tf.reduce_mean(abs(found - shapes), -1, True))
        optimiser.apply(tape.gradient(loss, model.variables), model.variables)
        return loss / BATCH

    step = tf.function(descend, autograph=False)
    for _ in range(steps):
        batch = zip(*(_example(make_scene(rng)) for _ in range(BATCH)), strict=True)
        loss = step(*(np.array(each, np.float32) for each in batch))
    image = tf.TensorSpec([1, None, None, 3], tf.uint8)
    detect = tf.function(model.detect, [image], autograph=False)
    tf.saved_model.save(model, str(folder / "saved_model"), detect)
    return float(loss)
