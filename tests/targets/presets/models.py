"""Small picture models, and the comparison of what a program prints with `tfzoo.predict`."""

import re

import numpy as np
import pytest

import tfzoo
from tests.support.graphs import conv, weights
from tfzoo.storage.paths import ZOO
from tfzoo.tf import tf

CENTRED = "model.image={mean: 127.5, scale: 127.5}"
SCENE = ZOO / "ssd/data/0.jpg"
SSD_DATA = f"model.data={SCENE.parent}", "benchmark.max_drop=0.1", "target.min_held_out=4"
SEGMENTING = CENTRED, "model.task=segmentation", "+model.processing_options.classes=[sky,road,car]"


def pictures(count):
    """Each has a colour of its own, under noise."""
    rng = np.random.default_rng(0)
    colours = rng.uniform(0, 255, (count, 1, 1, 3))
    return (colours + rng.normal(0, 40, (count, 12, 16, 3))).clip(0, 255).astype(np.uint8)


def segmenter(x):
    x = tf.nn.relu(tf.nn.max_pool2d(conv(x, 8), 2, 2, "VALID"))
    x = tf.nn.conv2d_transpose(x, weights(2, 2, 8, 8), [tf.shape(x)[0], 12, 16, 8], 2)
    return conv(tf.nn.relu(tf.nn.bias_add(x, weights(8))), 3)


def predicted(result, file):
    """Returns the label, the score and any box of each thing that `tfzoo.predict` finds."""
    (prediction,) = tfzoo.predict(result.folder, file)
    value = prediction.value
    if hasattr(value, "shares"):
        return [(value.names[number], share, ()) for number, share in value.shares().items()]
    return [(each.label, each.score, getattr(each, "box", ())) for each in value.confident]


def assert_prints(lines, expected, tolerance=0.002, pixels=2):
    assert expected and len(lines) == len(expected), lines
    found = []
    for line in lines:
        score, label, *sides = line.split("  ")
        corners = [int(each) for each in re.findall(r"\d+", " ".join(sides))]
        found.append((label, float(score), corners[::2] + corners[1::2]))
    for label, score, box in expected:
        assert (
            label,
            pytest.approx(score, abs=tolerance),
            pytest.approx(list(box), abs=pixels),
        ) in found
