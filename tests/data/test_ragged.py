"""The synthetic inputs of a ragged tensor agree with each other."""

import numpy as np
import pytest

from tests.support.twins import convert, run, save, tf, v1, weight
from tfzoo import load
from tfzoo_runtime.reference import Reference


@pytest.mark.parametrize(("target", "lengths"), [("onnx", (3, 5, 9)), ("ir", (None,) * 3)])
def test_row_splits_run_from_zero_to_the_number_of_entries(tmp_path, target, lengths):
    def build():
        outer = v1.placeholder(tf.int64, lengths[:1], "outer")
        inner = v1.placeholder(tf.int64, lengths[1:2], "inner")
        values = v1.placeholder(tf.float32, [lengths[2], 2], "x") * weight("w", (2,))
        return tf.RaggedTensor.from_nested_row_splits(values, [outer, inner]).to_tensor()

    result = convert(save(tmp_path, build), tmp_path, target)
    sample = Reference.open(result.folder).inputs
    outer, inner = sample["outer:0"], sample["inner:0"]
    assert (outer[0], outer[-1], inner[0], inner[-1]) == (0, len(inner) - 1, 0, len(sample["x:0"]))
    np.testing.assert_allclose(load(result)(sample)["y:0"], run(build, sample), atol=1e-6)
