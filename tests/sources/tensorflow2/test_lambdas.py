import base64
import json
import math
import random
import types
from contextlib import suppress
from pathlib import Path

import h5py
import numpy as np
import pytest

from tests.sources.tensorflow2 import lambdas
from tests.sources.tensorflow2.helpers import assert_computes, read
from tests.sources.tensorflow2.keras_3 import keras, layers
from tfzoo import TfzooError
from tfzoo.sources.tensorflow2.keras.lambdas.function import Function
from tfzoo.sources.tensorflow2.keras.lambdas.layers import objection
from tfzoo.sources.tensorflow2.keras.lambdas.marshalled import Unreadable
from tfzoo_runtime.tf import tf

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::UserWarning")
STORED = json.loads((Path(__file__).parent / "stored/lambdas.json").read_text())
X = np.random.default_rng(0).uniform(0.05, 1, (2, 4, 5, 3)).astype(np.float32)


def as_python_runs_it(name):
    if name == "statements":  # Keras 3 has these functions only in `tf.keras`
        return np.concatenate(
            [X[..., 1:] * 2, X[..., :1], X[..., :1] - X[..., 1:2] / X[..., 2:]], 3
        )
    own = lambdas.READ[name]
    aliases = {"tf": tf, "K": tf.keras.backend, "np": np, "math": math}
    bound = types.FunctionType(own.__code__, aliases, name, own.__defaults__, own.__closure__)
    return bound(tf.constant(X))


@pytest.mark.parametrize("python", STORED)
def test_each_pythons_bytecode_computes_what_its_source_does(python):
    for name in lambdas.READ:
        rebuilt = Function({"function": STORED[python][name]}, 2)(tf.constant(X))
        np.testing.assert_array_equal(rebuilt, as_python_runs_it(name), name)


@pytest.mark.parametrize("python", STORED)
def test_anything_else_is_refused(python):
    reasons = {name: objection({"function": STORED[python][name]}) for name in lambdas.REFUSED}
    assert all(reasons.values()), reasons
    assert "SCALE" in reasons["global"]
    assert "io.read_file" in reasons["file"]
    assert "__class__" in reasons["attribute"]


def test_damaged_bytecode_is_read_or_refused():
    rng = random.Random(0)
    originals = [each for functions in STORED.values() for each in functions.values()]
    refused = 0
    for _ in range(4000):
        text, *rest = rng.choice(originals)
        data = bytearray(base64.b64decode(text))
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(len(data))
            data[at : at + rng.choice([0, 1, 1, 1, 4])] = rng.randbytes(rng.choice([0, 1, 1, 1]))
        refused += 1
        with suppress(Unreadable):
            Function({"function": [base64.b64encode(data).decode(), *rest]}, 2)
            refused -= 1
    assert 2000 < refused < 4000


@pytest.mark.parametrize(
    "function", [lambda x, n=9: n**n**n, lambda x, n=10**9: [0] * n, lambda x, n="%9999999d": n % 1]
)
def test_a_huge_constant_is_not_computed(function):
    with pytest.raises(Unreadable, match="too large"):
        Function({"function": lambdas.dumped(function)}, 2)(X)


def test_a_number_that_windows_may_have_changed_is_refused():
    function = eval(compile("lambda x: x / 112.0", "C:\\work\\train.py", "eval"))
    data = base64.b64decode(lambdas.dumped(function)[0]).replace(b"\\", b"/")
    assert "Windows" in objection({"function": [base64.b64encode(data).decode(), None, None]})


@pytest.mark.parametrize("suffix", [".keras", ".h5"])
@pytest.mark.parametrize("major", [2, 3])
def test_a_model_with_lambdas(tmp_path, major, suffix):
    library = keras if major == 3 else pytest.importorskip("tf_keras")
    given, shift = library.Input((4, 3), name="x"), 0.25
    hidden = library.layers.Lambda(lambda x: x[:, 1:] / 0.5 - shift)(given)
    mixed = library.layers.Lambda(lambda p, by: p[0] + p[1] * by, arguments={"by": 0.2})
    hidden = mixed([hidden, library.layers.Dense(3)(hidden)])
    each_step = library.layers.Lambda(lambda x, power=2: tf.nn.relu(x) ** power, output_shape=(3,))
    model = library.Model(given, library.layers.TimeDistributed(each_step, name="y")(hidden))
    model.save(tmp_path / f"model{suffix}")
    converted = read(tmp_path)
    assert converted.independent is not None, converted.reference_name
    assert_computes(converted, {"x": X[:, :, 0]}, {"y": np.asarray(model(X[:, :, 0]))})


@pytest.mark.parametrize("is_masked", [False, True])
def test_a_lambda_whose_stored_call_has_a_mask(tmp_path, is_masked):
    given = keras.Input((4, 3), name="x")
    hidden = layers.Masking()(given) if is_masked else given
    doubled = layers.Lambda(lambda x: x * 2)(hidden)
    model = keras.Model(given, layers.GlobalAveragePooling1D(name="y")(doubled))
    model.save(tmp_path / "m", zipped=False)
    config = tmp_path / "m/config.json"
    described = json.loads(config.read_text())
    # Earlier releases of Keras 3 stored it even where there was none.
    described["config"]["layers"][-2]["inbound_nodes"][0]["kwargs"].setdefault("mask", None)
    config.write_text(json.dumps(described))
    padded = X[:, :, 0] * np.float32([[1], [1], [0], [0]])
    assert_computes(read(tmp_path / "m"), {"x": padded}, {"y": padded.mean(1) * 2})


def resizing_file(folder, version):
    resize = {"name": "y", "function": STORED["3.6"]["resized"], "function_type": "lambda"}
    given = {"name": "x", "batch_input_shape": [None, 4, 5, 3]}
    stack = [
        {"class_name": "InputLayer", "config": given},
        {"class_name": "Lambda", "config": resize},
    ]
    with h5py.File(folder / "model.h5", "w") as file:
        file.attrs["keras_version"] = version
        file.attrs["model_config"] = json.dumps({"class_name": "Sequential", "config": stack})
        file.create_group("model_weights").attrs["layer_names"] = []
    return folder


@pytest.mark.parametrize(
    ("version", "setting", "module"),
    [("2.2.4", None, "v1"), ("2.4.0", None, "v2"), ("2.2.4-tf", 1, "v1"), ("2.3.1", 2, "v2")],
)
def test_a_resize_keeps_the_meaning_of_its_release(tmp_path, version, setting, module):
    converted = read(resizing_file(tmp_path, version), lambda_tensorflow=setting)
    assert not converted.doubts
    assert_computes(converted, {"x": X}, {"y": getattr(tf.compat, module).image.resize(X, (6, 7))})


def test_a_resize_of_an_unknown_release_is_a_doubt(tmp_path):
    (doubt,) = read(resizing_file(tmp_path, "2.2.4-tf")).doubts
    assert "model.lambda_tensorflow=1" in doubt.cure


def test_a_description_cannot_pose_as_a_rebuilt_layer(tmp_path):
    keras.Sequential([keras.Input((3,)), layers.Dense(2)]).save(tmp_path / "m", zipped=False)
    config = tmp_path / "m/config.json"
    config.write_text(config.read_text().replace('"Dense"', '"RebuiltLambda"'))
    with pytest.raises(TfzooError, match="custom object RebuiltLambda"):
        read(tmp_path / "m")


@pytest.mark.parametrize("name", ["keras", "tf_keras"])
def test_an_applications_preprocessing_as_a_lambda(tmp_path, name):
    library = pytest.importorskip(name)
    layer = library.layers.Lambda(library.applications.resnet50.preprocess_input, name="y")
    model = library.Sequential([library.Input((4, 5, 3), name="x"), layer])
    model.save(tmp_path / "model.keras")
    assert_computes(read(tmp_path), {"x": X}, {"y": np.asarray(model(X))})
