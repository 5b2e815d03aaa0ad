from importlib import import_module

import numpy as np
import pytest

from tests.sources.tensorflow2.helpers import assert_computes, read
from tfzoo import TfzooError
from tfzoo_runtime.tf import tf

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::UserWarning")
RNG = np.random.default_rng(0)
LIBRARIES = pytest.mark.parametrize("name", ["keras", "tf_keras"])


def check(model, x, path):
    for weight in model.trainable_weights:
        weight.assign(RNG.uniform(-1, 1, weight.shape))
    model.save(path)
    converted = read(path)
    assert_computes(converted, {"x": x}, {"y": np.asarray(model(tf.constant(x)))})
    return converted


@LIBRARIES
@pytest.mark.parametrize("suffix", [".keras", ".h5"])
def test_the_layers_of_keras_applications(tmp_path, name, suffix):
    keras = pytest.importorskip(name)
    convnext = import_module(f"{name}.src.applications.convnext")
    inception = import_module(f"{name}.src.applications.inception_resnet_v2")
    given = keras.Input((3,), name="x")
    hidden = convnext.StochasticDepth(0.5)(convnext.LayerScale(1e-6, 3)(given))
    model = keras.Model(given, inception.CustomScaleLayer(0.2, name="y")([given, hidden]))
    converted = check(model, RNG.random((2, 3), np.float32), tmp_path / f"m{suffix}")
    assert converted.independent is not None, converted.reference_name


@pytest.mark.parametrize("suffix", [".keras", ".h5"])
def test_locally_connected_layers(tmp_path, suffix):
    keras = pytest.importorskip("tf_keras")
    stack = [
        keras.Input((6, 5, 2), name="x"),
        keras.layers.LocallyConnected2D(3, (3, 2), (2, 1), activation="tanh"),
        keras.layers.Reshape((8, 3)),
        keras.layers.LocallyConnected1D(2, 3, 2, use_bias=False, name="y"),
    ]
    check(keras.Sequential(stack), RNG.random((2, 6, 5, 2), np.float32), tmp_path / f"m{suffix}")


@LIBRARIES
def test_adapted_and_given_vocabularies(tmp_path, name):
    keras = pytest.importorskip(name)
    first, second = keras.layers.IntegerLookup(), keras.layers.IntegerLookup()
    first.adapt([7, 7, 9, 30])
    second.adapt([3, 3, 3, 1, 1, 2])
    third = keras.layers.IntegerLookup(vocabulary=[2, 3])
    given = keras.Input((4,), dtype="int64", name="x")
    model = keras.Model(given, keras.layers.Embedding(4, 2, name="y")(third(second(first(given)))))
    check(model, np.array([[7, 9, 30, 5]]), tmp_path / "m.keras")


@LIBRARIES
def test_text_vectorisation(tmp_path, name):
    keras = pytest.importorskip(name)
    words = keras.layers.TextVectorization(output_sequence_length=4)
    words.adapt(["the café is open", "the end"])
    given = keras.Input((1,), dtype="string", name="x")
    model = keras.Model(given, keras.layers.Embedding(9, 2, name="y")(words(given)))
    check(model, np.array([["The café, shut"], ["open end"]], object), tmp_path / "m.keras")


def test_a_vocabularys_path_is_not_opened(tmp_path):
    keras = import_module("keras")
    stack = [keras.Input((1,), dtype="string"), keras.layers.StringLookup(vocabulary=["word"])]
    keras.Sequential(stack).save(tmp_path / "m", zipped=False)
    (tmp_path / "private.txt").write_text("word")
    config = tmp_path / "m/config.json"
    config.write_text(config.read_text().replace('["word"]', f'"{tmp_path}/private.txt"'))
    with pytest.raises(TfzooError, match="lacks the vocabulary"):
        read(tmp_path / "m")


def test_a_saved_model_that_is_a_bare_function(tmp_path):
    function = tf.function(lambda x: x * np.float32([1, 2, 3]), autograph=False)
    tf.saved_model.save(function.get_concrete_function(tf.TensorSpec([1, 3], name="x")), tmp_path)
    x = np.ones((1, 3), np.float32)
    assert_computes(read(tmp_path), {"x": x}, {"output_0": x * [1, 2, 3]})


def test_attention_as_the_last_keras_2_saves_it(tmp_path):
    keras = pytest.importorskip("tf_keras")
    given = keras.Input((3, 4), name="x")
    model = keras.Model(given, keras.layers.MultiHeadAttention(2, 2, name="y")(given, given))
    model.save(tmp_path / "model.h5")
    x = np.random.default_rng(0).random((2, 3, 4), np.float32)
    assert_computes(read(tmp_path / "model.h5"), {"x": x}, {"y": model(x).numpy()})
