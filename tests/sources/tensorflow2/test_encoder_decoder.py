"""A speech model as transformers exports it: its frames look open, and its cache is one stack."""

import numpy as np
import pytest

import tfzoo
from tests.support.twins import convert, tf

FRAMES, LONGEST_TEXT = 3000, 200


def exported(folder, positions):
    """Returns the model's logits as a function. Without `positions`, any frames fit."""
    rng = np.random.default_rng(0)
    module = tf.Module()
    shapes = [(3, 5, 4), (FRAMES // 2, 4), (30, 4), (LONGEST_TEXT, 4)]
    module.weights = [tf.Variable(np.float32(rng.normal(size=shape))) for shape in shapes]
    kernel, times, table, places = module.weights

    def logits_and_cache(features, words):
        heard = tf.nn.conv1d(tf.transpose(features, [0, 2, 1]), kernel, 2, "SAME")
        heard = tf.tanh(heard + times if positions else heard)
        said = tf.gather(table, words) + tf.gather(places, tf.range(tf.shape(words)[1]))
        heard = tf.reshape(heard, [tf.shape(said)[0], -1, 4])
        attention = tf.nn.softmax(tf.matmul(said, heard, transpose_b=True))
        attended = said + attention @ heard
        logits = tf.matmul(attended, table, transpose_b=True)
        return {"logits": logits, "cache": tf.stack([attended, heard])}

    specs = [
        tf.TensorSpec([None, 5, None], tf.float32, "features"),
        tf.TensorSpec([None, None], tf.int32, "words"),
    ]
    serve = tf.function(logits_and_cache, specs, autograph=False)
    tf.saved_model.save(module, str(folder), serve.get_concrete_function())
    return tf.function(lambda *given: serve(*given)["logits"], specs, autograph=False)


@pytest.mark.parametrize(
    "target", ["onnx", *(pytest.param(each, marks=pytest.mark.slow) for each in ("ir", "tflite"))]
)
def test_it_converts_without_the_cache_that_never_stacks(tmp_path, target):
    logits = exported(tmp_path / "model", positions=True)
    result = convert(tmp_path / "model", tmp_path, target, outputs=[])
    assert any(note.startswith("Left out cache:0") for note in result.manifest["notes"])
    assert any(note.startswith("To decode, append") for note in result.manifest["notes"])
    tried = {e["tensor"]: e["shapes"] for e in result.manifest["verify"]["coverage"]["inputs"]}
    assert len({shape[1] for shape in tried["words:0"]}) > 2
    features = np.random.default_rng(1).random((1, 5, FRAMES), np.float32)
    words = np.int32([[3, 1, 4, 1, 5]])
    outputs = tfzoo.load(result.folder)({"features:0": features, "words:0": words})
    assert list(outputs) == ["logits:0"]
    np.testing.assert_allclose(outputs["logits:0"], logits(features, words), atol=1e-4)


def test_a_cache_that_stacks_at_some_sizes_is_kept(tmp_path):
    exported(tmp_path / "model", positions=False)
    result = convert(tmp_path / "model", tmp_path, outputs=[])
    assert {each["tensor"] for each in result.manifest["outputs"]} == {"logits:0", "cache:0"}
