"""A Keras file reaches every target, and there predicts what Keras does."""

import keras
import numpy as np
import pytest

import tfzoo
from tests.sources.tensorflow2 import keras_3
from tests.support.twins import convert

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")
TARGETS = ["frozen_pb", "saved_model", "ir", "onnx", "tflite", "ir_myriad"]


def converted(build, folder, target):
    model = keras_3.randomised(build())
    model.save(folder / "model.keras")
    settings = ["target.compile=false"] if target == "ir_myriad" else []
    result = convert(folder / "model.keras", folder, target, *settings, outputs=[])
    inputs, outputs = keras_3.example(model, batch=1)
    tolerance = 5e-3 if target == "ir_myriad" else 1e-5
    np.testing.assert_allclose(tfzoo.load(result.folder)(inputs)["y:0"], outputs["y"], 0, tolerance)
    assert result.manifest["verify"]["verdict"] == "passed"
    return result.manifest


@pytest.mark.parametrize("target", TARGETS)
def test_a_convolutional_model(tmp_path, target):
    assert converted(keras_3.convolutional, tmp_path, target)["doubts"] == []


def test_a_trainable_result_says_that_its_loops_have_no_gradient(tmp_path):
    keras_3.lstm().save(tmp_path / "model.keras")
    settings = ["target.variables=true", "verify.enabled=false"]
    result = convert(tmp_path / "model.keras", tmp_path, "saved_model", *settings, outputs=[])
    assert any("no gradient through the loop" in note for note in result.manifest["notes"])


@pytest.mark.slow
@pytest.mark.parametrize("target", TARGETS[:-1])
@pytest.mark.parametrize("build", [keras_3.lstm, keras_3.gru])
def test_a_recurrent_model(tmp_path, build, target):
    converted(build, tmp_path, target)


@pytest.mark.parametrize("build", [keras_3.lstm, pytest.param(keras_3.gru, marks=pytest.mark.slow)])
def test_recurrent_layers_go_to_the_device(tmp_path, build):
    assert converted(build, tmp_path, "ir_myriad")["myriad"]["device_mac_share"] > 0.9


def test_onnx_takes_masked_sequences_of_any_batch_and_length(tmp_path):
    words = keras.Input((None,), dtype="int32", name="x")
    embedded = keras.layers.Embedding(20, 4, mask_zero=True)(words)
    last = keras.layers.Bidirectional(keras.layers.GRU(4), name="y")(embedded)
    model = keras_3.randomised(keras.Model(words, last))
    model.save(tmp_path / "model.keras")
    result = convert(tmp_path / "model.keras", tmp_path, "onnx", outputs=[])
    given = np.int32([[3, 7, 1, 9, 0], [5, 2, 0, 0, 0], [4, 4, 8, 1, 6]])
    np.testing.assert_allclose(tfzoo.load(result.folder)(given)["y:0"], model(given), atol=1e-5)


def convolutional_lstm():
    """Its first step convolves a constant, the state of zeros."""
    return keras.Sequential(
        [keras.Input((2, 4, 4, 1), name="x"), keras.layers.ConvLSTM2D(2, 3, name="y")]
    )


@pytest.mark.slow
def test_a_convolutional_lstm_goes_to_the_device(tmp_path):
    assert converted(convolutional_lstm, tmp_path, "ir_myriad")["myriad"]["device_mac_share"] > 0.5
