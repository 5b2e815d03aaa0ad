"""TensorFlow 1's 8-bit graphs reach the targets that lack their ops."""

import numpy as np
import pytest

from tests.support.ops import uniform
from tests.support.twins import X, convert, image, run, save, tf, weight
from tfzoo import TfzooError, load

raw = tf.raw_ops
_STORED = {"mode": "MIN_FIRST"}


def stored(*shape):
    levels = np.rint(uniform(*shape, low=0, high=255)).astype(np.uint8)
    return tf.constant(levels, tf.quint8), tf.constant(-0.4), tf.constant(0.6)


def quantised(x, limits=None):
    flat = tf.reshape(x, [-1])
    limits = limits or (tf.reduce_min(flat, 0), tf.reduce_max(flat, 0))
    return raw.QuantizeV2.__wrapped__(x, *limits, tf.quint8, **_STORED)


def of_two(op, first, second, **options):
    wide = op.__wrapped__(first[0], second[0], *first[1:], *second[1:], **options)
    limits = raw.RequantizationRange.__wrapped__(*wide)
    return raw.Requantize.__wrapped__(*wide, *limits, tf.quint8)


def network():
    x = quantised(image() * weight("gain", (3,), 0.9, 1), limits=(-0.5, 1.0))
    x = of_two(raw.QuantizedConv2D, x, stored(3, 3, 3, 4), strides=[1, 1, 1, 1], padding="SAME")
    x = of_two(raw.QuantizedBiasAdd, x, stored(4), out_type=tf.qint32)
    x = raw.QuantizedRelu.__wrapped__(*x)
    x = raw.QuantizedMaxPool.__wrapped__(*x, [1, 2, 2, 1], [1, 2, 2, 1], "VALID")
    other = quantised(tf.tanh(raw.Dequantize.__wrapped__(*x, **_STORED)))
    x = raw.QuantizedConcat.__wrapped__(3, *map(list, zip(x, other, strict=True)))
    x = raw.QuantizedReshape.__wrapped__(x[0], [-1, 72], *x[1:])
    return raw.Dequantize.__wrapped__(*of_two(raw.QuantizedMatMul, x, stored(72, 5)), **_STORED)


def with_stored_weights():
    kernel = raw.Dequantize.__wrapped__(*stored(3, 3, 3, 4), **_STORED)
    return tf.nn.conv2d(image(), kernel, 1, "SAME") + weight("bias", (4,))


@pytest.mark.parametrize("target", ["onnx", "tflite", "ir"])
@pytest.mark.parametrize(("build", "rounds"), [(network, True), (with_stored_weights, False)])
def test_the_result_is_the_source_but_for_its_rounding(tmp_path, build, rounds, target):
    result = convert(save(tmp_path, build), tmp_path, target)
    expected = run(build)
    allowed = np.ptp(expected) * (4 / 255 if rounds else 1e-5)
    np.testing.assert_allclose(load(result)(X)["y:0"], expected, atol=allowed)
    assert any(fix["changes_numbers"] for fix in result.manifest["fixes"]) == rounds


def test_rounding_that_decides_the_result_is_a_question(tmp_path):
    def build():
        x = quantised(image() * weight("gain", (3,), 0.9, 1), limits=(-1000.0, 1000.0))
        return raw.Dequantize.__wrapped__(*x, **_STORED) + 0.1

    with pytest.raises(TfzooError, match=r"\[eight_bit\].*outputs move by \d+"):
        convert(save(tmp_path, build), tmp_path, "ir")


@pytest.mark.parametrize("target", ["onnx", "tflite", "ir"])
@pytest.mark.parametrize("dtype", [tf.quint8, tf.qint8])
def test_levels_that_are_fed_are_dequantised(tmp_path, dtype, target):
    def build():
        x = tf.compat.v1.placeholder(dtype, [None, 2, 4], "x")
        modes = ("MIN_COMBINED", "MIN_FIRST", "SCALED")
        floats = [tf.quantization.dequantize(x, -0.7, 2.0, mode) for mode in modes]
        by_row = tf.quantization.dequantize(x, [-3.0, 0], [1.0, 2], "SCALED", axis=1)
        return tf.stack([*floats, by_row]) * weight("w", (4,))

    levels = np.arange(256).reshape(-1, 2, 4).astype(dtype.name.removeprefix("q"))
    actual = load(convert(save(tmp_path, build), tmp_path, target))(levels)["y:0"]
    np.testing.assert_allclose(actual, run(build, {"x:0": levels}), atol=1e-6)
