"""Files that old releases of Keras wrote must give what those releases predicted."""

import json
import shutil
from importlib.util import find_spec

import h5py
import numpy as np
import pytest

from tests.sources.tensorflow2.helpers import assert_computes, read, read_with_graph, recorded
from tfzoo import TfzooError
from tfzoo.tf import run_graph

RELEASES = ["keras-2.0.8", "keras-2.2.4", "tensorflow-1.15", "keras-2.15"]
MODELS = ["convolutional", "recurrent", "encoder_decoder", "masked", "always_training", "nested"]
NEWER = ["tensorflow_ops", "attention", "rare_layers"]
DIFFER_FROM_TODAYS_KERAS_2 = [
    ("keras-2.0.8", "masked"),
    ("keras-2.0.8", "recurrent"),
    ("keras-2.2.4", "recurrent"),
    ("keras-2.2.4", "masked"),
    ("keras-2.2.4", "convolutional"),
    ("keras-2.15", "rare_layers"),  # its RandomCrop keeps state even to predict
]


def copied(folder, name, to):
    to.parent.mkdir(exist_ok=True)
    return shutil.copy(folder / name, to)


@pytest.mark.parametrize(
    ("release", "name"),
    [(release, name) for release in RELEASES for name in MODELS]
    + [("tensorflow-1.15", "tensorflow_ops"), *(("keras-2.15", name) for name in NEWER)],
)
def test_an_h5_file(saved_by, release, name):
    folder = saved_by(release)
    model = read(folder / f"{name}.h5")
    assert_computes(model, *recorded(folder, name))
    assert not model.doubts
    has_changed = (release, name) in DIFFER_FROM_TODAYS_KERAS_2
    assert (model.independent is None) == (has_changed or not find_spec("tf_keras"))
    assert model.unverified == ([model.reference_name] if model.independent is None else [])


@pytest.mark.parametrize("name", ["convolutional", "recurrent", "nested", *NEWER])
def test_a_keras_file(saved_by, name):
    folder = saved_by("keras-2.15")
    assert_computes(read(folder / f"{name}.keras"), *recorded(folder, name))


@pytest.mark.parametrize("release", RELEASES)
def test_weights_find_their_description(saved_by, release):
    folder = saved_by(release)
    assert_computes(read(folder / "nested.weights.hdf5"), *recorded(folder, "nested"))


def test_weights_with_a_whole_model_as_their_graph(saved_by, tmp_path):
    old, new = saved_by("keras-2.2.4"), saved_by("keras-2.0.8")
    weights = copied(new, "nested.weights.hdf5", tmp_path / "best.h5")
    with pytest.raises(TfzooError, match=r"(?s)but not its layers.*model\.graph"):
        read(weights)
    model = read_with_graph(weights, old / "nested.h5")
    assert_computes(model, *recorded(new, "nested"))
    with pytest.raises(TfzooError, match="do not fit the layers"):
        read_with_graph(weights, old / "convolutional.h5")


def test_a_folder_with_a_description_that_was_encoded_twice(saved_by, tmp_path):
    folder = saved_by("keras-2.2.4")
    copied(folder, "convolutional.weights.hdf5", tmp_path / "weights.h5")
    text = (folder / "convolutional.json").read_text()
    (tmp_path / "layers.json").write_text(json.dumps(text), encoding="utf-8-sig")
    (tmp_path / "classes.json").write_text('{"0": "cat"}')
    assert_computes(read(tmp_path), *recorded(folder, "convolutional"))


@pytest.mark.parametrize("name", ["model.keras", "model.hdf5", "model", "cnn.model"])
def test_an_h5_file_under_any_name(saved_by, tmp_path, name):
    folder = saved_by("keras-2.2.4")
    copied(folder, "always_training.h5", tmp_path / name)
    assert_computes(read(tmp_path), *recorded(folder, "always_training"))


def test_theanos_kernels_are_mirrored(saved_by, tmp_path):
    folder = saved_by("keras-2.0.8")
    with h5py.File(copied(folder, "always_training.h5", tmp_path / "m.h5"), "r+") as file:
        file["model_weights"].attrs["backend"] = "theano"
        kernel = file["model_weights/conv2d_1/conv2d_1/kernel:0"]
        kernel[...] = kernel[()][::-1, ::-1]
    assert_computes(read(tmp_path), *recorded(folder, "always_training"))


def test_moving_statistics_on_request(saved_by):
    folder = saved_by("keras-2.2.4")
    model = read(folder / "always_training.h5", batch_norm="moving")
    (batch,) = recorded(folder, "always_training")[0].values()
    whole, first = (
        run_graph(model.graph, model.output_names, {"input_1:0": each})[model.output_names[0]]
        for each in (batch, batch[:1])
    )
    np.testing.assert_allclose(whole[:1], first, atol=1e-6)


def test_a_layers_name_is_a_tensor_to_cut_at(saved_by):
    folder = saved_by("keras-2.2.4")
    model = read(folder / "convolutional.h5", outputs=["block/conv"])
    assert model.parameters == 3 * 3 * 3 * 4 + 4
    assert model.outputs[0].shape == [-1, 8, 8, 4]
