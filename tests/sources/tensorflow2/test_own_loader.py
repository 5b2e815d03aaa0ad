"""A Keras file's result is compared with what Keras's own loader makes of it."""

import json
import shutil
import zipfile

import h5py
import numpy as np
import pytest

import tfzoo
from tests.sources.tensorflow2 import keras_3
from tests.sources.tensorflow2.helpers import assert_computes, read, recorded
from tests.sources.tensorflow2.keras_3 import example, keras, layers, randomised
from tests.support.twins import convert
from tfzoo import TfzooError
from tfzoo.sources.tensorflow2.keras import own_loader, plain_ops, weights
from tfzoo.tf import run_graph, tf

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::UserWarning")


def pix2pix(*more):
    given = keras.Input((4, 4, 2), name="x")
    hidden = layers.BatchNormalization()(layers.Conv2D(3, 2)(given), training=True)
    for layer in more:
        hidden = layer(hidden, training=True)
    return randomised(keras.Model(given, layers.BatchNormalization(name="y")(hidden)))


def saved(model, folder, name="model.keras"):
    model.save(folder / name)
    return folder / name


@pytest.mark.parametrize("name", ["model.keras", "model.h5"])
def test_a_batch_norm_that_is_called_in_training(tmp_path, name):
    model = pix2pix(keras.Sequential([layers.BatchNormalization()]))
    converted = read(saved(model, tmp_path, name))
    assert converted.reference_name == f"Keras {keras.__version__}'s own loader"
    assert_computes(converted, *example(model))
    assert not converted.doubts


def test_a_batch_norm_in_training_over_time(tmp_path):
    model = pix2pix(layers.TimeDistributed(layers.BatchNormalization()))
    assert_computes(read(saved(model, tmp_path)), *example(model))


def test_a_release_whose_predict_overrode_the_call_is_a_doubt(tmp_path):
    model = pix2pix()
    file = saved(model, tmp_path, "model.h5")
    with h5py.File(file, "r+") as stored:
        stored.attrs["keras_version"] = "3.4.1"
    assert "model.batch_norm=batch" in read(file).doubts[0].cure
    settled = read(file, batch_norm="batch")
    assert_computes(settled, *example(model))
    assert not settled.doubts


@pytest.mark.parametrize("name", ["model.keras", "model.h5"])
@pytest.mark.parametrize("kind", [layers.Dropout, layers.GaussianNoise])
def test_a_random_layer_that_is_called_in_training_is_a_doubt(tmp_path, kind, name):
    given = keras.Input((64,), name="x")
    hidden = kind(0.5, name="random")(given, training=True)
    file = saved(keras.Model(given, layers.Identity(name="y")(hidden)), tmp_path, name)
    assert [each.kind for each in read(file).doubts] == ["always_random"]
    without, kept = read(file, keep_random=[]), read(file, keep_random=["random"])
    assert without.doubts == kept.doubts == []
    x = np.arange(64, dtype=np.float32)[None]
    assert_computes(without, {"x": x}, {"y": x})
    assert (run_graph(kept.graph, ["y:0"], {"x:0": x})["y:0"] != x).any()


def test_a_wrong_weight_in_the_rebuild_is_caught(tmp_path, monkeypatch):
    stack = [keras.Input((3,), name="x"), layers.Dense(3, name="y")]
    file = saved(randomised(keras.Sequential(stack)), tmp_path, "model.h5")
    assign = weights._assign
    monkeypatch.setattr(weights, "_assign", lambda part, each: assign(part, [a.T for a in each]))
    with pytest.raises(TfzooError, match="Verification failed: y:0 is off by"):
        convert(file, tmp_path, outputs=[])


def test_a_wrong_op_in_the_rebuild_is_caught(tmp_path, monkeypatch):
    stack = [keras.Input((4, 4, 1), name="x"), layers.UpSampling2D(name="y")]
    file = saved(keras.Sequential(stack), tmp_path)
    right = plain_ops.upsampled
    monkeypatch.setattr(
        plain_ops, "upsampled", lambda layer, _, x: right(layer, tf.image.resize, x)
    )
    with pytest.raises(TfzooError, match="Verification failed: y:0 is off by"):
        convert(file, tmp_path, outputs=[])


def test_the_reference_ends_at_the_layer_where_the_result_does(tmp_path):
    file = saved(randomised(keras_3.convolutional()), tmp_path)
    name = next(each.name for each in keras.models.load_model(file).layers if "conv" in each.name)
    assert name in read(file, outputs=[name]).independent


def test_without_keras_2_the_result_says_what_it_was_compared_with(saved_by, monkeypatch):
    monkeypatch.setattr(own_loader, "_keras_2_version", lambda: None)
    model = read(saved_by("keras-2.15") / "always_training.h5")
    assert model.independent is None
    assert model.unverified == [model.reference_name]
    assert "pip install --no-deps tf_keras" in model.reference_name


def test_an_interpolation_that_the_file_does_not_record_is_a_doubt(saved_by, tmp_path):
    """Keras 2.2.4 upsampled as TensorFlow 1.14 did, so its predictions serve for that."""
    folder = saved_by("keras-2.2.4")
    file = shutil.copy(folder / "convolutional.h5", tmp_path)
    with h5py.File(file, "r+") as stored:
        described = json.loads(stored.attrs["model_config"])
        configs = [each["config"] for each in described["config"]["layers"]]
        bilinear = [each["name"] for each in configs if each.pop("interpolation", "") == "bilinear"]
        stored.attrs.update(model_config=json.dumps(described), keras_version="2.2.4-tf")
    (doubt,) = read(tmp_path).doubts
    assert "model.bilinear_upsampling=[]" in doubt.cure
    assert not read(tmp_path, bilinear_upsampling=[]).doubts
    settled = read(tmp_path, bilinear_upsampling=bilinear)
    assert_computes(settled, *recorded(folder, "convolutional"))


def test_keras_2_13_numbers_its_layers_in_twos(saved_by, tmp_path):
    folder = saved_by("keras-2.15")
    with zipfile.ZipFile(folder / "nested.keras") as archive:
        archive.extractall(tmp_path)

    def renumber(group):
        for name in sorted(group.get("layers", ()), reverse=True):
            kind, _, number = name.rpartition("_")
            renumber(group["layers"][name])
            if number.isdecimal():
                group["layers"].move(name, f"{kind}_{2 * int(number)}")
        if "layers" in group:
            group.move("layers", "_layer_checkpoint_dependencies")

    with h5py.File(tmp_path / "model.weights.h5", "r+") as stored:
        renumber(stored)
    assert_computes(read(tmp_path), *recorded(folder, "nested"))


@pytest.mark.parametrize("name", ["keras", "tf_keras"])
def test_the_reference_runs_with_its_channels_first(tmp_path, name):
    """TensorFlow's CPU kernels do not, so the same layers give the answer with channels last."""
    library = pytest.importorskip(name)

    def build(shape, order):
        stack = [
            library.layers.Conv1D(4, 3, data_format=order),
            library.layers.MaxPooling1D(data_format=order, name="y"),
        ]
        return library.Sequential([library.Input(shape, name="x"), *stack])

    first, last = build((3, 12), "channels_first"), randomised(build((12, 3), "channels_last"))
    first.set_weights(last.get_weights())
    x = np.random.default_rng(0).random((2, 3, 12), np.float32)
    result = convert(saved(first, tmp_path, "model.h5"), tmp_path, "tflite", outputs=[])
    assert "own loader" in result.manifest["verify"]["reference"]
    expected = np.asarray(last(x.swapaxes(1, 2))).swapaxes(1, 2)
    np.testing.assert_allclose(tfzoo.load(result.folder)(x)["y:0"], expected, 0, 1e-5)


def test_the_loader_runs_only_for_verification(tmp_path, monkeypatch):
    file = saved(keras.Sequential([keras.Input((3,)), layers.Dense(2)]), tmp_path)
    with monkeypatch.context() as patch:
        patch.delattr(own_loader.KerasFile, "_loaded")
        convert(file, tmp_path, "frozen_pb", "verify.enabled=false", outputs=[])
        (stored,) = tmp_path.rglob("frozen.json")
        assert json.loads(stored.read_text())["unverified"] == []
    verified = convert(file, tmp_path, outputs=[]).manifest["verify"]
    assert "own loader" in verified["reference"]
