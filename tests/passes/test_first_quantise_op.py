"""The first version of QuantizeAndDequantize, which TensorFlow no longer runs."""

import numpy as np

from tests.support.twins import conv, edited, frozen, image, result_of, run, save, tf


def build():
    return tf.raw_ops.QuantizeAndDequantizeV2(
        input=conv(image()), input_min=-1.0, input_max=2.0, num_bits=4, range_given=True, name="q"
    )


def test_it_has_its_range_in_attributes(tmp_path):
    def as_first_version(graph_def, nodes):
        node = nodes["q"]
        node.op = "QuantizeAndDequantize"
        del node.input[1:]
        node.attr["input_min"].f, node.attr["input_max"].f = -1, 2
        for name in ("axis", "narrow_range", "round_mode"):
            node.attr.pop(name, None)

    model = frozen(edited(save(tmp_path, build), as_first_version))
    np.testing.assert_allclose(result_of(model), run(build), atol=1e-6)
