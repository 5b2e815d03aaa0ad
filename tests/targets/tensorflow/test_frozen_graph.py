"""The file that `frozen_pb` writes, as plain TensorFlow sees it."""

import numpy as np
import pytest

from tests.support.layers import fused, norm_variables
from tests.support.twins import X, convert, image, run, save, tf, v1, weight


def frozen_file(folder, build):
    convert(save(folder, build), folder, verify={"enabled": False})
    return folder / "out" / "frozen_model.pb"


def result_in_a_session(path, feeds):
    with tf.Graph().as_default(), v1.Session() as session:
        tf.import_graph_def(v1.GraphDef.FromString(path.read_bytes()), name="")
        return session.run("y:0", feeds)


def shared_kernel():
    x, kernel = tf.tile(image(), [1, 1, 1, 10]), weight("kernel", (3, 3, 30, 30))
    for name in "abc":
        x = tf.tanh(fused(tf.nn.conv2d(x, kernel, 1, "SAME"), norm_variables(x, name), False))
    return x


def tied_projection():
    kernel = weight("kernel", (108, 75))
    return tf.tanh(tf.reshape(image(), (-1, 108)) @ kernel) @ tf.transpose(kernel)


def kernels_with_the_same_signs():
    first, second = (weight(name, (108, 108), 0, 0.01) for name in "ab")
    return tf.reshape(image(), (-1, 108)) @ first @ second


@pytest.mark.parametrize(
    ("build", "weights"),
    [(shared_kernel, 8100), (tied_projection, 8100), (kernels_with_the_same_signs, 2 * 108**2)],
)
def test_each_kernel_is_stored_once(tmp_path, build, weights):
    path = frozen_file(tmp_path, build)
    assert 4 * weights < path.stat().st_size < 5 * weights
    np.testing.assert_allclose(result_in_a_session(path, {"x:0": X}), run(build), atol=1e-4)


def test_an_input_with_a_default_need_not_be_fed(tmp_path):
    def build():
        return image() * weight("gain", [3]) / v1.placeholder_with_default(2.0, [], "heat")

    path = frozen_file(tmp_path, build)
    for feeds in ({"x:0": X}, {"x:0": X, "heat:0": 5}):
        np.testing.assert_allclose(result_in_a_session(path, feeds), run(build, feeds), rtol=1e-5)
