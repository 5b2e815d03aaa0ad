"""A model in bfloat16 is computed in float32."""

import numpy as np

from tests.support.ops import uniform
from tests.support.twins import fix_names, frozen, result_of, save, tf, v1


def test_bfloat16_weights_and_constants_keep_their_values(tmp_path):
    def build():
        x = tf.cast(v1.placeholder(tf.float32, [None, 2], "x"), tf.bfloat16)
        bias = v1.get_variable("bias", initializer=tf.constant([0.5, -1.25], tf.bfloat16))
        return tf.cast(x * -3.5 + bias, tf.float32)

    model, x = frozen(save(tmp_path, build)), uniform(4, 2)
    assert "float16_to_float32" in fix_names(model)
    np.testing.assert_allclose(result_of(model, {"x:0": x}), x * -3.5 + [0.5, -1.25], atol=1e-6)
