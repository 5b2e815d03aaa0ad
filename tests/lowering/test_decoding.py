"""A target may begin after a model's decoding, and a model that samples can be settled."""

import numpy as np
import pytest

from tests.support.ops import uniform
from tests.support.twins import conv, convert, run, save, tf, v1, weight
from tfzoo import TfzooError, load


def decode_picture(encoded):
    return v1.image.resize(tf.io.decode_jpeg(tf.io.decode_base64(encoded), 3), [8, 8])


def pictures():
    encoded = v1.placeholder(tf.string, [None], "x")
    return conv(tf.map_fn(decode_picture, encoded, tf.float32, name="map") / 255)


def recording():
    audio, rate = tf.audio.decode_wav(v1.placeholder(tf.string, [], "x"), 1, 800, name="wav")
    power = tf.raw_ops.AudioSpectrogram(input=audio, window_size=400, stride=200)
    return tf.raw_ops.Mfcc(spectrogram=power, sample_rate=rate)[0] @ weight("w", (13, 2))


def examples():
    features = {
        "age": tf.io.FixedLenFeature([2], tf.float32),
        "tags": tf.io.VarLenFeature("string"),
    }
    parsed = tf.io.parse_example(v1.placeholder(tf.string, [None], "x"), features)
    hashed = tf.strings.to_hash_bucket_fast(parsed["tags"].values, 7, name="hashed")
    tags = tf.nn.safe_embedding_lookup_sparse(
        weight("e", (7, 2)), parsed["tags"].with_values(hashed)
    )
    return (tags + parsed["age"]) @ weight("w", (2, 3))


def hashed_numbers():
    text = tf.strings.as_string(v1.placeholder(tf.int32, [12], "x"))
    rows = tf.strings.to_hash_bucket_fast(text, 7, name="hashed")
    return tf.gather(weight("e", (7, 2)), rows) @ weight("w", (2, 3))


def looked_up_words():
    words = tf.lookup.KeyValueTensorInitializer(["a", "b", "c"], [2, 0, 1])
    rows = tf.lookup.StaticHashTable(words, 3).lookup(v1.placeholder(tf.string, [None], "x"))
    return tf.gather(weight("e", (4, 2)), rows) @ weight("w", (2, 3))


def test_onnx_looks_words_up_itself(tmp_path):
    result = convert(save(tmp_path, looked_up_words), tmp_path, "onnx")
    feeds = {"x:0": np.array([b"c", b"unknown", b"a", b"c"], object)}
    np.testing.assert_allclose(load(result)(feeds)["y:0"], run(looked_up_words, feeds), atol=1e-6)


@pytest.mark.parametrize(
    ("build", "fed", "target"),
    [
        (pictures, "map/TensorArrayStack/TensorArrayGatherV3:0", "ir"),
        (pictures, "map/TensorArrayStack/TensorArrayGatherV3:0", "ir_myriad"),
        (recording, "wav:1", "ir"),
        (examples, "hashed:0", "ir"),
        (hashed_numbers, "hashed:0", "ir"),
        (examples, "hashed:0", "onnx"),
        (examples, "hashed:0", "tflite"),
        (looked_up_words, "hash_table_Lookup/LookupTableFindV2:0", "tflite"),
    ],
)
def test_the_result_begins_after_the_decoding_and_says_so(tmp_path, build, fed, target):
    words = ["target.compile=false"] if target == "ir_myriad" else []
    timed = {"runs": 1} if build is recording else {"enabled": False}
    manifest = convert(save(tmp_path, build), tmp_path, target, *words, benchmark=timed).manifest
    assert manifest["verify"]["verdict"] == "passed"
    inputs = [port["tensor"] for port in manifest["inputs"]]
    assert fed in inputs
    assert "x:0" not in inputs
    assert any("decoding of x:0" in note and fed in note for note in manifest["notes"])


def test_real_samples_may_be_those_of_the_new_input(tmp_path):
    samples = {"hashed:0": np.arange(24).reshape(2, 12) % 7}
    np.savez(tmp_path / "samples.npz", **samples)
    model = {"data": str(tmp_path / "samples.npz")}
    result = convert(save(tmp_path, hashed_numbers), tmp_path, "ir", model=model)
    assert result.manifest["verify"]["inputs"].startswith("2 real")
    feeds = {"hashed:0": samples["hashed:0"][1]}
    np.testing.assert_allclose(load(result)(feeds)["y:0"], run(hashed_numbers, feeds), atol=1e-6)


def test_an_output_that_passes_a_string_through_is_a_doubt(tmp_path):
    def build():
        tf.identity(v1.placeholder(tf.string, [None], "key"), "same_key")
        return pictures()

    result = convert(save(tmp_path, build), tmp_path, "ir", outputs=["y", "same_key"], strict=False)
    assert [port["tensor"] for port in result.manifest["outputs"]] == ["y:0"]
    assert any("same_key:0" in doubt["text"] for doubt in result.manifest["doubts"])


def test_no_cut_is_advised_inside_a_loop(tmp_path):
    def build():
        kernel = weight("kernel", (3, 3, 3, 2))

        def network(encoded):
            return tf.nn.conv2d(decode_picture(encoded)[None], kernel, 1, "SAME")

        return tf.map_fn(network, v1.placeholder(tf.string, [None], "x"), tf.float32)

    with pytest.raises(TfzooError, match=r"lie in one loop.*target=frozen_pb"):
        convert(save(tmp_path, build), tmp_path, "ir")


def autoencoder():
    x = v1.placeholder(tf.float32, [None, 4], "x")
    mean, spread = (x @ weight(name, (4, 2)) for name in ("mean", "spread"))
    noise = tf.raw_ops.RandomStandardNormal(shape=tf.shape(mean), dtype=tf.float32, name="noise")
    return (mean + tf.exp(spread) * noise) @ weight("decoder", (2, 4))


@pytest.mark.parametrize("sampling", ["mean", "input"])
def test_a_sample_becomes_its_mean_or_an_input(tmp_path, sampling):
    result = convert(save(tmp_path, autoencoder), tmp_path, "ir", model={"sampling": sampling})
    assert result.manifest["verify"]["verdict"] == "passed"
    assert not result.manifest["doubts"]
    feeds = {"x:0": uniform(3, 4), "noise:0": uniform(3, 2) * (sampling == "input")}
    given = feeds if sampling == "input" else feeds["x:0"]
    np.testing.assert_allclose(load(result)(given)["y:0"], run(autoencoder, feeds), atol=1e-5)


def test_a_sample_that_stays_is_a_doubt_that_names_the_key(tmp_path):
    result = convert(save(tmp_path, autoencoder), tmp_path, "ir", strict=False)
    assert any("model.sampling" in doubt["cure"] for doubt in result.manifest["doubts"])


def test_sparse_dropout_at_rate_zero_goes(tmp_path):
    def build(keep):
        values = v1.placeholder(tf.float32, [3], "x")
        features = tf.SparseTensor([[0, 1], [1, 0], [1, 2]], values, [2, 3])
        if keep:
            mask = tf.cast(tf.floor(keep + tf.random.uniform([3])), tf.bool)
            features = tf.sparse.retain(features, mask) * (1 / keep)
        return tf.sparse.sparse_dense_matmul(features, weight("w", (3, 2)))

    result = convert(save(tmp_path, lambda: build(1.0)), tmp_path, "ir")
    assert result.manifest["verify"]["verdict"] == "passed"
    expected = run(lambda: build(None), {"x:0": uniform(3)})
    np.testing.assert_allclose(load(result)(uniform(3))["y:0"], expected, atol=1e-6)
