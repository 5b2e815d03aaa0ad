"""Keras 3 exports its augmentation layers in their training mode."""

import numpy as np
import pytest

import tfzoo
from tests.support.ops import uniform

keras = pytest.importorskip("keras", minversion="3")
layers = keras.layers
PICTURES = uniform(3, 8, 8, 3, low=0, high=255)


def exported(folder, *augmentations):
    inner = keras.Sequential(augmentations)
    rest = [layers.Rescaling(1 / 255), layers.Conv2D(2, 3)]
    model = keras.Sequential([keras.Input((8, 8, 3)), inner, *rest])
    expected = model(PICTURES, training=False)
    model.export(folder / "saved", verbose=False)
    places = {"checkpoint": folder / "saved", "out": folder / "out", "cache": folder / "cache"}
    return {**places, "benchmark": {"enabled": False}}, expected


def assert_gives(result, expected):
    (actual,) = tfzoo.load(result)(PICTURES).values()
    np.testing.assert_allclose(actual, expected, atol=1e-5)


def test_the_layers_do_nothing_as_at_inference(tmp_path):
    kinds = "Rotation Zoom Contrast Brightness Saturation Grayscale"
    augmentations = [getattr(layers, f"Random{kind}")(0.4) for kind in kinds.split()]
    job, expected = exported(tmp_path, layers.RandomFlip(), *augmentations)
    assert_gives(tfzoo.convert(**job), expected)


def test_a_layer_of_another_name_is_a_question(tmp_path):
    job, expected = exported(tmp_path, layers.RandomRotation(0.4, name="mine"))
    with pytest.raises(tfzoo.TfzooError, match=r"mine changes the input pictures at random"):
        tfzoo.convert(**job)
    assert_gives(tfzoo.convert("model.keep_random=[]", **job), expected)
