"""Inputs that are complex, or that decide an output's rank."""

from pathlib import Path

import numpy as np
import pytest

from tests.support.twins import convert, save, tf, v1, weight
from tfzoo import load
from tfzoo_runtime.errors import TfzooError


def magnitudes():
    return tf.abs(v1.placeholder(tf.complex64, [1, 3], "x")) * weight("w", (3,))


def test_ir_refuses_a_complex_input_and_tflite_is_checked_on_both_parts(tmp_path):
    source = save(tmp_path, magnitudes)
    with pytest.raises(TfzooError, match="no complex input, such as x:0"):
        convert(source, tmp_path, "ir", "verify.search_seconds=0")
    with np.load(Path(convert(source, tmp_path, "tflite"), "reference.npz")) as stored:
        assert any(np.iscomplex(values).any() for values in stored.values())


def test_onnx_asks_for_a_sample_where_none_tells_the_rank(tmp_path):
    def build():
        x, sizes = v1.placeholder(tf.float32, [143], "x"), v1.placeholder(tf.int32, [3], "sizes")
        sizes = tf.boolean_mask(sizes, sizes > 0) - 100
        return tf.reshape(x * weight("w", (143,)), sizes)

    source, sample = save(tmp_path, build), tmp_path / "sample.npz"
    with pytest.raises(TfzooError, match=r"rank of y:0.*add verify\.inputs="):
        convert(source, tmp_path, "onnx")
    feeds = {"x:0": np.linspace(0, 1, 143, dtype=np.float32), "sizes:0": np.int32([111, 113, 101])}
    np.savez(sample, **feeds)
    model = load(convert(source, tmp_path, "onnx", f"verify.inputs={sample}"))
    assert model(feeds)["y:0"].shape == (11, 13, 1)
