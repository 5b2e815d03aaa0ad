"""Inputs and outputs keep the source's order, for programs that go by position."""

import pytest

from tests.sources.tensorflow2.helpers import read
from tests.sources.tensorflow2.keras_3 import keras, layers

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")
HEADS = [f"head_{number}" for number in (10, *range(10))]


@pytest.fixture(scope="module")
def model():
    width, depth = (keras.Input((2,), name=name) for name in ("width", "depth"))
    difference = layers.Subtract()([width, depth])
    return keras.Model([width, depth], [layers.ReLU(name=name)(difference) for name in HEADS])


def names(converted):
    ports = (*converted.inputs, *converted.outputs)
    return [port.tensor.removesuffix(":0") for port in ports]


def test_of_a_keras_file(model, tmp_path):
    model.save(tmp_path / "model.keras")
    assert names(read(tmp_path)) == ["width", "depth", *HEADS]
    assert names(read(tmp_path, outputs=HEADS[1::-1]))[2:] == HEADS[1::-1]


def test_of_a_saved_model(model, tmp_path):
    model.export(str(tmp_path), verbose=False)
    assert names(read(tmp_path)) == ["width", "depth", *(f"output_{n}" for n in range(11))]
