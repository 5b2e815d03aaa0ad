import json
import zipfile

import h5py
import numpy as np
import pytest

import tfzoo
from tests.sources.tensorflow2 import keras_3
from tests.sources.tensorflow2.helpers import assert_computes, read, read_with_graph
from tests.sources.tensorflow2.keras_3 import example, keras, layers, randomised
from tests.support.twins import convert
from tfzoo import TfzooError

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")


@pytest.mark.parametrize("suffix", [".keras", ".h5"])
@pytest.mark.parametrize("build", [keras_3.convolutional, keras_3.gru, keras_3.attention])
def test_a_whole_model(tmp_path, build, suffix):
    model = randomised(build())
    model.save(tmp_path / f"model{suffix}")
    converted = read(tmp_path)
    assert_computes(converted, *example(model))
    assert converted.parameters == model.count_params()
    assert not converted.doubts


def test_weights_with_a_description_or_another_whole_model(tmp_path):
    model = randomised(keras_3.convolutional())
    model.save(tmp_path / "first.keras")
    (tmp_path / "layers.json").write_text(model.to_json())
    weights = tmp_path / "epoch-9.weights.h5"
    randomised(model, 1).save_weights(weights)
    assert_computes(read(weights), *example(model))
    assert_computes(read_with_graph(weights, tmp_path / "first.keras"), *example(model))
    with pytest.raises(TfzooError, match=r"first\.keras"):
        read(tmp_path)


def test_a_model_that_was_saved_as_a_folder(tmp_path):
    model = randomised(keras_3.convolutional())
    model.save(tmp_path / "unzipped", zipped=False)
    assert_computes(read(tmp_path / "unzipped"), *example(model))


def test_inspect_counts_the_weights_without_the_optimiser(tmp_path):
    model = keras.Sequential([keras.Input((3,), name="x"), layers.Dense(2, name="y")])
    model.compile("adam", "mse")
    model.optimizer.build(model.trainable_variables)
    for name, save in (("whole.keras", model.save), ("only.weights.h5", model.save_weights)):
        save(tmp_path / name)
        assert tfzoo.inspect(tmp_path / name).parameters == 8
    found = tfzoo.inspect(tmp_path / "whole.keras")
    assert (found.inputs[0].tensor, found.outputs[0].tensor) == ("x:0", "y:0")


def test_a_stateful_layer_carries_its_state(tmp_path):
    stack = [keras.Input(batch_shape=(2, 3, 2), name="x"), layers.GRU(2, stateful=True, name="y")]
    model = randomised(keras.Sequential(stack))
    model.save(tmp_path / "model.keras")
    loaded = tfzoo.load(convert(tmp_path / "model.keras", tmp_path, outputs=[]).folder)
    for _ in range(2):
        inputs, outputs = example(model)
        np.testing.assert_allclose(loaded(inputs)["y:0"], outputs["y"], atol=1e-5)


def of_release(version, model, folder):
    model.save(folder, zipped=False)
    (folder / "metadata.json").write_text(json.dumps({"keras_version": version}))
    return read(folder)


def test_a_mask_passes_through_recurrent_layers_as_it_did_when_the_file_was_saved(tmp_path):
    stack = [layers.Masking(), layers.GRU(2, return_sequences=True), layers.GRU(2, name="y")]
    model = randomised(keras.Sequential([keras.Input((None, 2), name="x"), *stack]))
    x = np.array([[[1, 2], [-1, 1], [0, 0], [0, 0]]], np.float32)
    converted = of_release("3.4.1", model, tmp_path / "model")
    assert_computes(converted, {"x": x}, {"y": np.asarray(model(x[:, :2]))})


def test_masked_attention_of_another_release_is_a_doubt(tmp_path):
    given = keras.Input((3, 2), name="x")
    masked = layers.Masking()(given)
    model = keras.Model(given, layers.Attention()([masked, masked]))
    assert [each.kind for each in of_release("3.0.5", model, tmp_path / "m").doubts] == [
        "keras_release"
    ]
    assert not read(tmp_path / "m", trust_installed_keras=True).doubts


@pytest.mark.parametrize("suffix", [".keras", ".h5"])
def test_a_sequential_that_was_built_by_its_first_batch_takes_any(tmp_path, suffix):
    model = keras.Sequential([layers.SpatialDropout1D(0.5), layers.Dense(2)])
    model(np.zeros((32, 3, 2)))
    model.save(tmp_path / f"model{suffix}")
    assert read(tmp_path).inputs[0].shape == [-1, 3, 2]


class Doubled(layers.Layer):
    def call(self, x):
        return 2 * x


def softer(x):
    return x / 2


@pytest.mark.parametrize("suffix", [".keras", ".h5"])
@pytest.mark.parametrize(
    ("layer", "named"),
    [
        (lambda: Doubled(name="twice"), r"custom object Doubled \(twice\)"),
        (lambda: layers.Dense(2, softer, name="soft"), "custom .* softer in soft"),
        (lambda: layers.TimeDistributed(layers.Lambda(softer, name="half")), "Lambda layer half"),
    ],
)
def test_code_is_refused_by_name(tmp_path, layer, named, suffix):
    keras.Sequential([keras.Input((3, 2)), layer()]).save(tmp_path / f"model{suffix}")
    with pytest.raises(TfzooError, match=f"(?s){named}.*model.code.*SavedModel"):
        read(tmp_path)


@pytest.mark.parametrize("suffix", [".keras", ".h5"])
def test_a_lambdas_code_does_not_run(tmp_path, suffix):
    trace = tmp_path / "ran"
    layer = layers.Lambda(lambda x, to: open(to, "w").close() or x, arguments={"to": str(trace)})  # noqa: PTH123
    keras.Sequential([keras.Input((2,)), layer]).save(tmp_path / f"model{suffix}")
    trace.unlink()
    for attempt in (read, tfzoo.inspect):
        with pytest.raises(TfzooError, match="Lambda layer"):
            attempt(tmp_path / f"model{suffix}")
    assert not trace.exists()


def test_what_only_training_uses_may_be_custom(tmp_path):
    def penalty(weights):
        return keras.ops.sum(weights)

    dense = layers.Dense(2, kernel_regularizer=penalty, name="y")
    model = randomised(keras.Sequential([keras.Input((3,), name="x"), dense]))
    model.compile("sgd", loss=penalty)
    model.save(tmp_path / "model.keras")
    assert_computes(read(tmp_path), *example(model))


@pytest.fixture
def small(tmp_path):
    def save(name):
        keras.Sequential([keras.Input((3,)), layers.Dense(2, name="d")]).save(tmp_path / name)
        return tmp_path / name

    return save


@pytest.mark.parametrize("name", ["model.keras", "model.h5"])
def test_a_cut_file_is_called_damaged(small, name):
    path = small(name)
    path.write_bytes(path.read_bytes()[:-900])
    with pytest.raises(TfzooError, match="damaged"):
        read(path)


def test_a_description_that_names_another_module_is_refused(small, tmp_path):
    with zipfile.ZipFile(small("model.keras")) as archive:
        archive.extractall(tmp_path / "parts")
    described = json.loads((tmp_path / "parts/config.json").read_text())
    described["config"]["layers"][1]["module"] = "my_layers"
    (tmp_path / "parts/config.json").write_text(json.dumps(described))
    with pytest.raises(TfzooError, match="custom object Dense"):
        read(tmp_path / "parts")


def test_a_link_to_another_file_is_not_followed(small, tmp_path):
    with h5py.File(tmp_path / "other", "w") as other:
        other["values"] = np.zeros(2, np.float32)
    with h5py.File(small("model.h5"), "r+") as file:
        file["model_weights/linked"] = h5py.ExternalLink(tmp_path / "other", "values")
    with pytest.raises(TfzooError, match="link to data elsewhere"):
        read(tmp_path / "model.h5")


def test_a_rotation_as_early_keras_3_stored_it(tmp_path):
    stack = [layers.RandomRotation(0.2), layers.Conv2D(2, 3, name="y")]
    model = keras.Sequential([keras.Input((5, 5, 3), name="x"), *stack])
    model.save(tmp_path / "m", zipped=False)
    config = tmp_path / "m/config.json"
    config.write_text(config.read_text().replace('"factor":', '"value_range": [0, 255], "factor":'))
    x = np.random.default_rng(0).random((2, 5, 5, 3), np.float32)
    assert_computes(read(tmp_path / "m"), {"x": x}, {"y": np.asarray(model(x, training=False))})


@pytest.mark.parametrize("release", ["3.6.0", keras.__version__])
def test_augmentation_that_was_stored_with_its_default_mode_is_no_question(tmp_path, release):
    given = keras.Input((5, 5, 3), name="x")
    augmented = layers.RandomFlip()(layers.Resizing(4, 4)(given))
    model = randomised(keras.Model(given, layers.BatchNormalization(name="y")(augmented)))
    model.save(tmp_path / "m", zipped=False)
    config = tmp_path / "m/config.json"
    described = json.loads(config.read_text())
    if release != keras.__version__:
        for layer in described["config"]["layers"][1:3]:
            layer["inbound_nodes"][0]["kwargs"]["training"] = True
    config.write_text(json.dumps(described))
    (tmp_path / "m/metadata.json").write_text(json.dumps({"keras_version": release}))
    converted = read(tmp_path / "m")
    assert not converted.doubts
    x = np.random.default_rng(0).random((2, 5, 5, 3), np.float32)
    assert_computes(converted, {"x": x}, {"y": model.predict(x, verbose=0)})
