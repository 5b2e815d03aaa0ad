import runpy
import textwrap

import h5py
import numpy as np
import pytest

import tfzoo
from tests.sources.tensorflow2.helpers import assert_computes, read
from tests.sources.tensorflow2.keras_3 import keras, layers, randomised
from tfzoo import TfzooError
from tfzoo.compose.composer import Composer
from tfzoo.config.model import ScopeRule
from tfzoo.config.schema import Config
from tfzoo.pipeline.keys import cache_keys
from tfzoo.sources.checkpoint.locate import locate
from tfzoo.sources.tensorflow2.code.loading import load
from tfzoo.sources.tensorflow2.code.order import Order
from tfzoo.storage.cache import Cache
from tfzoo_runtime.tf import tf

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::UserWarning")
X = np.random.default_rng(0).normal(size=(2, 4)).astype(np.float32)
SUBCLASS = """
from {module} import Model, layers

class Net(Model):
    def __init__(self):
        super().__init__(name="net")
        self.first, self.norm, self.drop = layers.Dense(3), layers.BatchNormalization(), layers.Dropout(0.5)
        self.scale = self.add_weight(name="scale", shape=(3,))

    def call(self, x, training=False):
        return self.drop(self.norm(self.first(x), training=training), training=training) * self.scale

def build():
    model = Net()
    model(__import__("numpy").zeros((1, 4), "float32"))
    return model
"""  # noqa: E501


def dense(*sizes):
    return randomised(keras.Sequential([keras.Input((4,)), *map(layers.Dense, sizes)]))


def loaded(model, weights, config=None):
    load(model, Order(None, "", str(weights), None, 3, (config or Config()).model))


def test_the_refusals_example_works(tmp_path, monkeypatch):
    model = dense(2)
    model.save_weights(tmp_path / "m.weights.h5")
    with pytest.raises(TfzooError, match=r"model\.code=build\.py:build") as refusal:
        read(tmp_path)
    example = [line for line in str(refusal.value).splitlines() if line.startswith(" ")]
    assert len(example) == 3
    (tmp_path / "build.py").write_text(textwrap.dedent("\n".join(example)))
    monkeypatch.chdir(tmp_path)
    converted = read(tmp_path, code="build.py:build")
    assert_computes(converted, {"input_layer": X}, {"dense": np.asarray(model(X))})


@pytest.mark.slow
@pytest.mark.parametrize("module", ["keras", "tf_keras"])
def test_a_subclass_in_a_training_loops_checkpoint(tmp_path, module):
    pytest.importorskip(module)
    file = tmp_path / "net.py"
    file.write_text(SUBCLASS.format(module=module))
    model = runpy.run_path(file)["build"]()
    model.set_weights([np.random.default_rng(1).uniform(1, 2, w.shape) for w in model.weights])
    tf.train.Checkpoint(step=tf.Variable(1), net=model).write(tmp_path / "run/ckpt")
    file.write_text(SUBCLASS.format(module="keras"))
    words = f"model.code={file}:build", f"out={tmp_path}/out", f"cache={tmp_path}/cache"
    result = tfzoo.convert(f"checkpoint={tmp_path}/run", "target=onnx", *words)
    result = tfzoo.load(result.folder)
    (actual,) = result({result.inputs[0].tensor: X}).values()
    np.testing.assert_allclose(actual, model(X), atol=1e-5)


@pytest.mark.slow
def test_an_error_in_the_code_names_its_line(tmp_path):
    dense(2).save_weights(tmp_path / "m.weights.h5")
    (tmp_path / "net.py").write_text("def build():\n    return 1 / 0")
    with pytest.raises(TfzooError, match=r"net\.py, line 2: ZeroDivisionError"):
        read(tmp_path, code=f"{tmp_path}/net.py:build")


@pytest.mark.parametrize("sizes", [(3,), (3, 3, 3), (3, 2)])
def test_weights_that_do_not_all_load_are_an_error(tmp_path, sizes):
    dense(3, 3).save_weights(tmp_path / "m.weights.h5")
    tf.train.Checkpoint(net=dense(3, 3)).write(tmp_path / "ckpt")
    for weights in ("m.weights.h5", "ckpt"):
        with pytest.raises(TfzooError, match="do not fit"):
            loaded(dense(*sizes), tmp_path / weights)


def test_one_of_several_models_in_a_checkpoint_has_to_be_chosen(tmp_path):
    second, model, config = randomised(dense(2), 5), dense(2), Config()
    tf.train.Checkpoint(first=dense(2), second=second).write(tmp_path / "ckpt")
    with pytest.raises(TfzooError, match=r"several models.*second/"):
        loaded(model, tmp_path / "ckpt")
    config.model.scope_map = [ScopeRule("^", "second/")]
    loaded(model, tmp_path / "ckpt", config)
    np.testing.assert_array_equal(model(X), second(X))


def test_the_code_and_what_it_imports_are_part_of_the_cache_key(tmp_path):
    dense(2).save_weights(tmp_path / "m.weights.h5")
    (tmp_path / "code/parts").mkdir(parents=True)
    texts = {"net.py": "from parts import a", "parts/a.py": "from .b import c", "parts/b.py": ""}
    config, keys = Config(), []
    config.model.code = f"{tmp_path}/code/net.py:build"
    for name, text in [*texts.items(), *((name, f"{text}\n#") for name, text in texts.items())]:
        (tmp_path / "code" / name).write_text(text)
        found = cache_keys(config, locate(tmp_path / "m.weights.h5"), Cache(tmp_path / "cache"))
        keys.append(list(found.values())[-1])
    assert len(set(keys)) == 6


def test_code_beside_a_checkpoint_is_not_looked_for(tmp_path):
    dense(2).save_weights(tmp_path / "m.weights.h5")
    (tmp_path / "beside.py").write_text("raise SystemExit")
    with pytest.raises(TfzooError, match=r"beside\.py does not exist"):
        read(tmp_path, code="beside.py:build")


def test_a_model_file_of_a_download_cannot_set_code(tmp_path):
    def write(folder):
        (folder / "model").mkdir()
        (folder / "model/mine.yaml").write_text("code: net.py:build")

    def composed(folder):
        return Composer([folder]).compose(["model=mine", "checkpoint=m.h5"]).config.model

    write(tmp_path)
    assert composed(tmp_path).code == "net.py:build"
    with pytest.raises(TfzooError, match=r"sets model\.code"):
        composed(Cache(tmp_path / "cache").entry("archives", "key", write).folder)


def test_weights_with_the_numbering_of_keras_2_13(tmp_path):
    saved, model = dense(3, 3, 3), randomised(dense(3, 3, 3), 7)
    saved.save_weights(tmp_path / "m.weights.h5")
    with h5py.File(tmp_path / "m.weights.h5", "r+") as file:
        file.move("layers/dense_2", "layers/dense_4")
        file.move("layers/dense_1", "layers/dense_2")
    loaded(model, tmp_path / "m.weights.h5")
    np.testing.assert_array_equal(model(X), saved(X))


ALWAYS_TRAINING = """
from {module} import Input, Model, layers

def build():
    given = Input((2, 2, 1), name="x")
    return Model(given, layers.BatchNormalization(name="y")(given, training=True))
"""


@pytest.mark.slow
@pytest.mark.parametrize(("module", "name"), [("keras", "m.keras"), ("tf_keras", "m.h5")])
def test_a_batch_norm_that_is_called_in_training_mode_stays_so(tmp_path, module, name):
    pytest.importorskip(module)
    file, x = tmp_path / "net.py", X.reshape(2, 2, 2, 1)
    file.write_text(ALWAYS_TRAINING.format(module=module))
    model = runpy.run_path(file)["build"]()
    model.set_weights([np.float32([each]) for each in (2, 3, 4, 5)])
    model.save(tmp_path / name)
    converted = read(tmp_path / name, code=f"{file}:build")
    assert not converted.doubts
    assert_computes(converted, {"x": x}, {"y": (x - x.mean()) / np.sqrt(x.var() + 1e-3) * 2 + 3})
