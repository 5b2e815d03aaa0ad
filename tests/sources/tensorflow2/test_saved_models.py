import numpy as np
import pytest

import tfzoo
from tests.sources.tensorflow2 import keras_3
from tests.sources.tensorflow2.helpers import assert_computes, read, read_with_graph, recorded
from tests.support.twins import convert, tf
from tfzoo import TfzooError

X = np.array([[1, -2, 3], [0.5, 4, -1]], np.float32)
SPEC = tf.TensorSpec([None, 3], name="x")


class Affine(tf.Module):
    """Both variables are called "Variable", as unnamed ones are."""

    def __init__(self, gain=2.0):
        self.gain, self.offset = tf.Variable([float(gain), 1, -1]), tf.Variable([0.5, 0, 1])

    @tf.function(input_signature=[SPEC], autograph=False)
    def encode(self, x):
        return {"code": x * self.gain + self.offset}

    @tf.function(input_signature=[SPEC], autograph=False)
    def decode(self, x):
        return {"plain": (x - self.offset) / self.gain}


def encoded(gain=2.0):
    return {"code": X * [gain, 1, -1] + [0.5, 0, 1]}


def saved(folder, module=None, **signatures):
    module = module or Affine()
    chosen = {key: getattr(module, name) for key, name in signatures.items()}
    tf.saved_model.save(module, str(folder), chosen or {"serving_default": module.encode})
    return folder


@pytest.mark.parametrize("name", ["convolutional", "recurrent", "nested"])
def test_keras_2s_saved_model_and_a_later_checkpoint(saved_by, name):
    folder = saved_by("keras-2.15")
    assert_computes(read(folder / f"{name}.saved"), *recorded(folder, name))
    later = read_with_graph(folder / f"{name}.later", folder / f"{name}.saved")
    assert_computes(later, *recorded(folder, name, "later"))


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_keras_3s_export_and_a_later_checkpoint(tmp_path):
    model = keras_3.randomised(keras_3.convolutional())
    model.export(tmp_path / "saved", verbose=False)
    inputs, outputs = keras_3.example(model)
    converted = read(tmp_path / "saved")
    assert_computes(converted, inputs, {"output_0": outputs["y"]})
    assert tfzoo.inspect(tmp_path / "saved").parameters == model.count_params()
    tf.train.Checkpoint(model=keras_3.randomised(model, 1)).save(str(tmp_path / "run/ckpt"))
    later = read_with_graph(tmp_path / "run", tmp_path / "saved")
    assert_computes(later, inputs, {"output_0": keras_3.example(model)[1]["y"]})


def test_the_default_signature_is_taken_and_the_others_are_named(tmp_path):
    folder = saved(tmp_path, serving_default="encode", back="decode")
    model = read(folder)
    assert_computes(model, {"x": X}, encoded())
    assert "model.signature takes back" in model.notes[0]
    assert_computes(read(folder, signature="back"), {"x": encoded()["code"]}, {"plain": X})
    with pytest.raises(TfzooError, match=r"no signature 'bak'.*back"):
        read(folder, signature="bak")


def test_several_signatures_without_a_default_are_a_doubt(tmp_path):
    folder = saved(tmp_path, there="encode", back="decode")
    (doubt,) = read(folder).doubts
    assert doubt.kind == "outputs"
    assert [each.settings for each in doubt.alternatives] == [
        ("model.signature=back",),
        ("model.signature=there",),
    ]
    chosen = read(folder, signature="there")
    assert_computes(chosen, {"x": X}, encoded())
    assert not chosen.doubts
    assert tfzoo.inspect(folder).parameters == 6


def test_signatures_that_train_save_and_restore_are_passed_over(tmp_path):
    class Trainable(Affine):
        @tf.function(input_signature=[SPEC], autograph=False)
        def train(self, x):
            return {"loss": self.offset.assign_sub(tf.reduce_mean(x, 0))}

        @tf.function(input_signature=[tf.TensorSpec([], tf.string)], autograph=False)
        def save(self, path):
            tf.raw_ops.Save(filename=path, tensor_names=["gain"], data=[self.gain.read_value()])
            return {"path": path}

    model = read(saved(tmp_path, Trainable(), a="train", b="save", c="encode"))
    assert_computes(model, {"x": X}, encoded())
    assert not model.doubts


def test_without_a_signature_the_function_that_does_not_train_is_taken(tmp_path):
    module, shift = Affine(), tf.constant([0.5, 0, 1])

    @tf.function(autograph=False)
    def call(x, training=False):
        return {"code": x * module.gain + shift + float(training), "parts": [x + 1, x * 2]}

    module.__call__ = call
    for training in (True, False):
        call.get_concrete_function(SPEC, training)
    tf.saved_model.save(module, str(tmp_path))
    expected = encoded() | {"parts_0": X + 1, "parts_1": X * 2}
    assert_computes(read(tmp_path), {"x": X}, expected)
    assert_computes(read(tmp_path, signature="encode"), {"x": X}, encoded())


def test_a_checkpoint_takes_its_graph_from_a_saved_model(tmp_path):
    tf.train.Checkpoint(step=tf.Variable(3), model=Affine(7)).save(str(tmp_path / "run/ckpt"))
    with pytest.raises(TfzooError, match=r"(?s)holds no graph.*model\.graph"):
        read(tmp_path / "run")
    assert tfzoo.inspect(tmp_path / "run").parameters == 6
    graph = saved(tmp_path / "saved")
    result = convert(tmp_path / "run", tmp_path, outputs=[], model={"graph": str(graph)})
    np.testing.assert_allclose(tfzoo.load(result.folder)({"x": X})["code:0"], encoded(7)["code"])


def test_a_checkpoint_with_two_such_models_needs_a_choice(tmp_path):
    tf.train.Checkpoint(online=Affine(3), target=Affine(4)).save(str(tmp_path / "run/ckpt"))
    graph = saved(tmp_path / "saved")
    with pytest.raises(TfzooError, match=r"several models.*online/, target/"):
        read_with_graph(tmp_path / "run", graph)
    rule = [{"graph": "^", "checkpoint": "online/"}]
    settings = {"graph": str(graph), "scope_map": rule}
    result = convert(tmp_path / "run", tmp_path, outputs=[], model=settings)
    np.testing.assert_allclose(tfzoo.load(result.folder)({"x": X})["code:0"], encoded(3)["code"])


def test_another_models_checkpoint_is_refused(tmp_path):
    tf.train.Checkpoint(weights=tf.Variable([1.0, 2, 3])).save(str(tmp_path / "run/ckpt"))
    with pytest.raises(TfzooError, match="checkpoint lacks"):
        read_with_graph(tmp_path / "run", saved(tmp_path / "saved"))


def test_a_vocabulary_file_and_a_branch(tmp_path):
    (tmp_path / "words.txt").write_text("cat\ndog\nbird\n")
    module = Affine()
    from_file = tf.lookup.TextFileInitializer(
        str(tmp_path / "words.txt"), "string", -2, "int64", -1
    )
    module.table = tf.lookup.StaticHashTable(from_file, 0)

    @tf.function(input_signature=[tf.TensorSpec([None], "string", "words")], autograph=False)
    def embed(words):
        rows = tf.gather(module.gain, module.table.lookup(words))
        return {"rows": tf.cond(tf.size(words) > 2, lambda: rows * module.offset[0], lambda: rows)}

    module.embed = embed
    model = read(saved(tmp_path / "saved", module, serving_default="embed"))
    assert_computes(model, {"words": ["bird", "cat"]}, {"rows": [-1, 2]})
    assert_computes(model, {"words": ["bird", "cat", "dog"]}, {"rows": [-0.5, 1, 0.5]})


def test_a_python_function_is_refused(tmp_path):
    module = Affine()
    module.call = tf.function(
        lambda x: {"y": tf.numpy_function(np.abs, [x * module.gain], tf.float32)},
        input_signature=[SPEC],
        autograph=False,
    )
    with pytest.raises(TfzooError, match="PyFunc"):
        read(saved(tmp_path, module, serving_default="call"))
