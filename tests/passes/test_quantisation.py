"""Quantisation-aware training graphs, against the graphs that their trainer evaluates."""

import numpy as np
import pytest

from tests.support import layers
from tests.support.twins import assert_twins, image, tf, v1, weight
from tfzoo.graph import op_kinds


def debiased(variable, statistic):
    name = variable.op.name
    biased = v1.get_variable(f"{name}/biased", initializer=0.1, trainable=False)
    step = v1.get_variable(f"{name}/step", initializer=3.0, trainable=False)
    average = layers.by_subtraction(biased, statistic) / (1 - 0.9 ** v1.assign_add(step, 1.0))
    return v1.assign(variable, average)


def quantised(x, name, update, begun):
    low, high = weight(f"{name}/min", [], -2, -1), weight(f"{name}/max", [], 1, 2)
    if update:
        low = update(low, tf.minimum(tf.reduce_min(x), 0.0))
        high = update(high, tf.maximum(tf.reduce_max(x), 0.0))
    rounded = tf.quantization.fake_quant_with_min_max_vars(x, low, high)
    return rounded if begun is None else tf.cond(begun, lambda: rounded, lambda: x)


def folded_layer(training, update, delay):
    x, kernel = image(), weight("kernel", (3, 3, 3, 3))
    plain = tf.nn.conv2d(x, kernel, 1, "SAME")
    gamma, beta, mean, variance = layers.norm_variables(plain, "norm")
    begun = None
    if training:
        _, batch_mean, sample_variance = v1.nn.fused_batch_norm(plain, gamma, beta)
        layers.by_subtraction(mean, batch_mean)
        layers.by_subtraction(variance, sample_variance)
        count = tf.cast(tf.size(plain) / 3, tf.float32)
        mean, variance = batch_mean, sample_variance * ((count - 1) / count)
        if delay:
            step = v1.get_variable("step", initializer=np.int64(50), trainable=False)
            begun = tf.identity(v1.assign_add(step, 1)) >= delay
    gain = gamma * tf.math.rsqrt(variance + 1e-3)
    kernel = quantised(kernel * gain, "weights", training and v1.assign, begun)
    y = tf.nn.conv2d(x, kernel, 1, "SAME") + (beta - mean * gain)
    return quantised(tf.nn.relu6(y), "activations", training and update, begun)


@pytest.mark.parametrize("resources", [False, True])
@pytest.mark.parametrize(
    ("update", "delay"), [(layers.by_subtraction, None), (debiased, 10), (v1.assign, 1000)]
)
def test_it_equals_the_evaluation_graph(tmp_path, update, delay, resources):
    model = assert_twins(tmp_path, lambda t: folded_layer(t, update, delay), resources=resources)
    quantisers = model.graph.of_op("FakeQuantWithMinMaxVars")
    assert [{limit.op for limit in node.inputs[1:]} for node in quantisers] == [{"Const"}] * 2
    assert len(model.graph.of_op("Conv2D")) == 1
    assert not model.graph.of_op(op_kinds.SWITCHES)
    assert not model.doubts
    assert ("delay" in " ".join(model.notes)) == (delay == 1000)
