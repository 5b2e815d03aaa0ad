"""Padded sequences in the old runtimes that TFZOO_OLD_RUNTIMES names."""

import numpy as np
import pytest

import tfzoo
from tests.targets.portable.helpers import v1
from tests.targets.portable.test_old_runtimes import (
    PICTURES,
    needs_old_runtimes,
    outputs_in_old_runtimes,
)
from tfzoo.tf import tf


@pytest.mark.slow
@needs_old_runtimes
def test_an_empty_sequence_stays_as_it_is(convert_graph):
    def build():
        return [tf.reverse_sequence(v1.placeholder(tf.float32, [3, 8, 8, 3], "x"), [0, 2, 8], 1)]

    result = convert_graph(build, "onnx")
    (expected,) = tfzoo.load(result)(PICTURES[:3]).values()
    for (made,) in outputs_in_old_runtimes(result, "model.onnx", PICTURES[:3]):
        np.testing.assert_array_equal(made, expected)
