"""Whether scores are logits is decided from the graph, and not from each sample's values."""

import numpy as np
import pytest

import tfzoo
from tests.support.twins import convert, frozen, save, v1, weight
from tfzoo.tf import tf
from tfzoo_runtime.pictures.classes import classes_in

ENDS = {
    "plain": (lambda z: z, True),
    "squeezed": (lambda z: tf.squeeze(z, 1) * 0.1, True),
    "tanh": (tf.tanh, True),
    "log_softmax": (tf.nn.log_softmax, True),
    "sigmoid": (lambda z: tf.reshape(tf.sigmoid(z), [-1]), False),
    "softmax_column": (lambda z: tf.nn.softmax(tf.concat([z, -z], 1))[:, 1], False),
    "written_out": (lambda z: 1 / (1 + tf.exp(-z)), False),
    "complement": (lambda z: 1 - tf.sigmoid(z), False),
    "ensemble": (lambda z: (tf.sigmoid(z) + tf.sigmoid(2 * z)) / 2, False),
    "hard_sigmoid": (lambda z: tf.clip_by_value(z * 0.2 + 0.5, 0, 1), False),
    "normalised": (lambda z: tf.exp(z) / tf.reduce_sum(tf.exp(z)), None),
    "relu": (tf.nn.relu, None),
}


def layer():
    return v1.placeholder(tf.float32, (None, 1), "x") @ weight("w", (1, 1), 1, 1)


def test_each_end_of_a_network(tmp_path):
    def build():
        logit = layer()
        for name, (end, _) in ENDS.items():
            tf.identity(end(logit), f"out/{name}")

    found = frozen(save(tmp_path, build), outputs=[f"out/{name}" for name in ENDS]).metadata.logits
    assert {name: found.get(f"out/{name}:0") for name in ENDS} == {
        name: expected for name, (_, expected) in ENDS.items()
    }


def best_class(folder, logit):
    model = tfzoo.load(folder)
    best = classes_in(model, model(np.array([[logit]], np.float32))).best[0]
    return best.number, best.score


def test_a_lone_logit_between_0_and_1_is_class_1(tmp_path):
    folder = convert(save(tmp_path / "source", layer), tmp_path).folder
    assert best_class(folder, 0.2) == (1, pytest.approx(1 / (1 + np.exp(-0.2))))
    assert best_class(folder, -0.2)[0] == 0


def test_a_result_from_before_the_decision_was_stored_goes_by_the_values():
    model = type("Stored", (), {"facts": {}, "processing_options": {}})
    for score, number in ((0.2, 0), (0.9, 1), (3, 1), (-3, 0)):
        assert classes_in(model, {"y:0": np.array([[score]], "f")}).best[0].number == number
