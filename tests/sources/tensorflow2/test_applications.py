"""Every family of `keras.applications` reaches four targets, and there predicts what Keras does."""

import inspect
import shutil
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
from skimage import data

import tfzoo

# Loaded by itself, Keras would switch oneDNN on, and the seeded weights would round otherwise.
from tests.sources.tensorflow2.keras_3 import keras
from tests.support.twins import convert
from tfzoo.targets.toolchain import platform_has_toolchain

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")
# The smallest member of each family, and the side of its pictures.
MEMBERS = {
    "MobileNet": 64,
    "MobileNetV2": 64,
    "MobileNetV3Small": 64,
    "EfficientNetB0": 64,
    "EfficientNetV2B0": 64,
    "ConvNeXtTiny": 64,
    "NASNetMobile": 64,
    "DenseNet121": 64,
    "Xception": 71,
    "InceptionV3": 107,  # at 75 its last maps are one pixel, whose statistics FP16 cannot follow
    "ResNet50": 64,
    "ResNet50V2": 64,
    "VGG16": 32,
    "InceptionResNetV2": 75,
}
# The others take too long to compile and emulate, so only their device parts' IR is checked.
COMPILED = (
    "MobileNet",
    "MobileNetV2",
    "MobileNetV3Small",
    "EfficientNetB0",
    "EfficientNetV2B0",
    "ResNet50",
    "VGG16",
)
# The largest error, as a share of the largest logit.
TOLERANCES = {"onnx": 1e-4, "tflite": 1e-4, "ir": 1e-4, "ir_myriad": 2e-2}


class Saved(NamedTuple):
    member: str
    path: Path
    pictures: np.ndarray
    logits: np.ndarray


def photographs(side):
    """Four photographs, the same upside down, and their negatives."""
    whole = [data.astronaut(), data.chelsea(), data.coffee(), data.rocket()]
    small = np.stack([keras.ops.image.resize(np.float32(each), (side, side)) for each in whole])
    return np.concatenate([small, small[:, ::-1], 255 - small])


def imitate_training(model, pictures):
    """Keras's initial weights let the signal die out, so that any result would pass."""
    rng = np.random.default_rng(0)
    for weight in model.trainable_weights:
        if weight.name == "gamma" or "layer_scale" in weight.path:
            weight.assign(rng.uniform(0.3, 0.7, weight.shape))
        elif weight.name == "beta":  # with half of the units off, a deep random network is chaotic
            weight.assign(rng.uniform(0.2, 0.8, weight.shape))
        elif weight.name == "bias":
            weight.assign(rng.uniform(-0.1, 0.1, weight.shape))
    norms = [each for each in model.layers if isinstance(each, keras.layers.BatchNormalization)]
    for norm in norms:
        norm.momentum = 0.0
    model(pictures, training=True)
    for norm in norms:  # a few small pictures understate the variance of some channels
        variance = norm.moving_variance.numpy()
        norm.moving_variance.assign(variance + variance.mean() / 50)


@pytest.fixture(scope="module", params=MEMBERS)
def saved(request, tmp_path_factory):
    build, side = getattr(keras.applications, request.param), MEMBERS[request.param]
    keras.backend.clear_session()  # so that no earlier test has a say in the model
    keras.utils.set_random_seed(0)
    model = build(weights=None, input_shape=(side, side, 3), classes=10, classifier_activation=None)
    pictures = np.float32(sys.modules[build.__module__].preprocess_input(photographs(side)))
    imitate_training(model, pictures)
    logits = np.asarray(model(pictures[:3], training=False))
    # Another picture's logits must be well outside the widest tolerance.
    assert np.ptp(logits, axis=0).max() > 3 * max(TOLERANCES.values()) * np.abs(logits).max()
    folder = tmp_path_factory.mktemp(request.param)
    model.save(folder / "model.keras")
    yield Saved(request.param, folder / "model.keras", pictures[:3], logits)
    shutil.rmtree(folder)  # the results of all families would fill gigabytes


@pytest.mark.slow
@pytest.mark.parametrize("target", TOLERANCES)
def test_a_family_predicts_what_keras_does(saved, target):
    settings = [f"target.compile={saved.member in COMPILED}"] if target == "ir_myriad" else []
    result = convert(saved.path, saved.path.parent, target, *settings, outputs=[])
    assert result.manifest["verify"]["verdict"] == "passed"
    has_blobs = result.manifest["verify"]["ran"] == "blob"
    assert has_blobs == (settings == ["target.compile=True"] and platform_has_toolchain())
    model = tfzoo.load(result.folder, device="emulator" if has_blobs else None)
    logits = [value for picture in saved.pictures for value in model(picture[None]).values()]
    limit = TOLERANCES[target] * np.abs(saved.logits).max()
    np.testing.assert_allclose(np.concatenate(logits), saved.logits, 0, limit)


def test_no_family_is_left_out():
    builders = dict(inspect.getmembers(keras.applications, inspect.isfunction))
    del builders["VGG19"]  # it has a module of its own
    covered = {builders[name].__module__ for name in MEMBERS}
    assert {build.__module__ for build in builders.values()} == covered
