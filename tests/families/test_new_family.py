"""A family is one YAML file."""

import numpy as np

import tfzoo
from tests.support import layers
from tests.support.twins import X, conv, image, run, save, tf

FAMILY = """
family: blur
inputs: [{tensor: "picture|x", range: [-1, 1]}]
outputs: ["Tanh"]
constants: [{tensor: strength, value: 2}]
"""


def network(training):
    strength = tf.constant(5.0 if training else 2.0, name="strength")
    x = layers.ALL["fused"](conv(image()), "norm", training) * strength
    with tf.name_scope("tower_0"):
        return tf.tanh(x)


def test_one_file_adds_a_family_and_another_extends_it(tmp_path):
    prefix = save(tmp_path, lambda: network(True))
    (tmp_path / "model").mkdir()
    (tmp_path / "model/blur.yaml").write_text(FAMILY)
    (tmp_path / "model/blur_v2.yaml").write_text(
        f"defaults: [blur, _self_]\nsource: {{url: '{prefix}'}}\n"
    )
    for words in (["model=blur", f"checkpoint={prefix}"], ["model=blur_v2"]):
        result = tfzoo.convert(
            words, config_dir=tmp_path, target="ir", out=tmp_path / "out", cache=tmp_path / "cache"
        )
        actual = tfzoo.load(result)({"x": X})["tower_0/Tanh:0"]
        np.testing.assert_allclose(actual, run(lambda: network(False)), atol=1e-5)
