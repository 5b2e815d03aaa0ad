"""Small image models, each with its value in NumPy's terms by way of TensorFlow."""

import numpy as np
import pytest

from tests.support.graphs import conv, weights
from tfzoo.targets.toolchain import platform_has_toolchain
from tfzoo.tf import tf

MEAN, SCALE = np.array([120, 90, 30]), np.array([60, 50, 90])
IMAGE = "model.image={mean: [120, 90, 30], scale: [60, 50, 90]}"
CLASSES = ["ant", 'bee\'s "own"', "cat", "dög", "eel"]
needs_compiler = pytest.mark.skipif(not platform_has_toolchain(), reason="no Myriad compiler here")


def classifier(x):
    features = tf.reduce_mean(tf.nn.relu(conv(x, 8)), [1, 2])
    return tf.nn.softmax(tf.matmul(features, 3 * weights(8, len(CLASSES))))


class Source:
    """A graph from `x:0` to `y:0`, saved as a `.pb` file."""

    def __init__(self, folder, build=classifier, shape=(None, 12, 16, 3), dtype=tf.float32):
        with tf.Graph().as_default() as self.graph:
            tf.identity(build(tf.compat.v1.placeholder(dtype, shape, "x")), "y")
        self.file = folder / "graph.pb"
        self.file.write_bytes(self.graph.as_graph_def().SerializeToString())

    def __call__(self, x):
        with tf.compat.v1.Session(graph=self.graph) as session:
            return session.run("y:0", {"x:0": x})


def photo(channels=3):
    """Pixels with channels last, whose channels differ plainly."""
    noise = np.random.default_rng(3).uniform(0, 1, (1, 12, 16, channels))
    return (noise * [255, 140, 60][:channels]).astype(np.uint8)


def as_frame(pixels):
    return pixels[..., ::-1].transpose(0, 3, 1, 2)
