"""Synthetic strings and sparse tensors are valid, and different enough to verify with."""

import numpy as np
import pytest

from tests.support import twins
from tests.support.twins import v1, weight
from tfzoo.config.model import ModelConfig
from tfzoo.data.synthetic import Synthetic
from tfzoo.tf import Session, tf


def text(shape=()):
    return v1.placeholder(tf.string, shape, "x")


def scaled(values):
    return tf.cast(values, tf.float32) * weight("gain", ())


def recording():
    audio, _ = tf.audio.decode_wav(text(), desired_channels=2, desired_samples=400)
    return scaled(audio)


def base64_pictures():
    def decode(each):
        return tf.reshape(tf.io.decode_jpeg(tf.io.decode_base64(each), 3), [12, 20, 3])

    return scaled(tf.map_fn(decode, text([None]), fn_output_signature=tf.uint8))


def examples():
    features = {
        "size": tf.io.FixedLenFeature([3], tf.float32),
        "photo": tf.io.FixedLenFeature([], tf.string),
        "item": tf.io.FixedLenFeature([], tf.int64),
        "tags": tf.io.VarLenFeature(tf.string),
    }
    parsed = tf.io.parse_example(text([None]), features)
    table = tf.lookup.StaticHashTable(
        tf.lookup.KeyValueTensorInitializer(["red", "green", "blue"], [1.0, 2.0, 3.0]), np.nan
    )
    parts = [
        parsed["size"],
        scaled(tf.io.decode_png(parsed["photo"][0])),
        tf.gather(weight("items", (50, 2)), parsed["item"]),
        table.lookup(parsed["tags"].values)[0],
    ]
    return tf.stack([tf.reduce_mean(part) for part in parts])


def one_example():
    features = {"raw": tf.io.FixedLenFeature([], tf.string)}
    raw = v1.parse_single_example(text(), features)["raw"]
    return scaled(tf.reshape(tf.io.decode_raw(raw, tf.uint8), [4, 7]))


def csv_lines():
    return scaled(tf.io.decode_csv(text([None]), [[0.0], [0], tf.zeros([0])], ";")[2])


def sparse_product():
    adjacency, features = v1.sparse_placeholder(tf.float32), v1.sparse_placeholder(tf.float32)
    hidden = tf.sparse.sparse_dense_matmul(features, weight("w", (30, 4)))
    return tf.sparse.sparse_dense_matmul(adjacency, hidden)


def sparse_beside_dense():
    dense = tf.sparse.to_dense(v1.sparse_placeholder(tf.float32))  # which checks the order
    return tf.concat([dense, scaled(v1.placeholder(tf.float32, [None, 2]))], 1)


def sparse_embedding():
    words = v1.sparse_placeholder(tf.int64)
    return tf.nn.embedding_lookup_sparse(weight("table", (40, 3)), words, None)


def words_as_floats():
    return tf.gather(weight("table", (40, 3)), tf.cast(twins.image([None, 4]), tf.int32))


@pytest.mark.parametrize(
    "build",
    [
        recording,
        base64_pictures,
        examples,
        one_example,
        csv_lines,
        sparse_product,
        sparse_beside_dense,
        sparse_embedding,
        words_as_floats,
    ],
)
def test_the_source_runs_on_synthetic_inputs_and_tells_them_apart(build, tmp_path):
    frozen = twins.frozen(twins.save(tmp_path, build))
    dataset, session = Synthetic(frozen, ModelConfig(), 0), Session(frozen.reference)
    first, second = (session.run(["y:0"], dataset.sample(n, frozen.inputs))["y:0"] for n in (0, 1))
    assert np.isfinite(first).all()
    assert np.mean((first != second)[first != 0]) >= 0.7


def with_sparse_dropout(rate):
    features = v1.sparse_placeholder(tf.float32)
    draws = tf.random.uniform(v1.placeholder(tf.int32, name="entries"))
    kept = tf.sparse.retain(features, tf.cast(tf.floor(1 - rate + draws), tf.bool))
    return tf.sparse.sparse_dense_matmul(kept * (1 / (1 - rate)), weight("w", (30, 4)))


def test_a_sparse_tensors_dropout_goes_with_its_count_of_entries(tmp_path):
    prefix = twins.save(tmp_path, lambda: with_sparse_dropout(v1.placeholder_with_default(0.0, ())))
    frozen = twins.frozen(prefix)
    sample = Synthetic(frozen, ModelConfig(), 0).sample(0, frozen.inputs)
    _, values, indices = (sample[name] for name in sorted(sample))
    dense = np.zeros((8, 30), np.float32)
    dense[tuple(indices.T)] = values
    expected = twins.run(lambda: dense @ weight("w", (30, 4)), {})
    np.testing.assert_allclose(twins.result_of(frozen, sample), expected, 1e-5, 1e-6)


def test_a_sparse_dropout_that_drops_is_a_doubt(tmp_path):
    frozen = twins.frozen(twins.save(tmp_path, lambda: with_sparse_dropout(0.5)))
    assert [doubt.kind for doubt in frozen.doubts] == ["randomness"]


def test_a_parser_with_an_empty_list_of_keys_is_no_training_flag(tmp_path):
    def build():
        sizes = {"size": tf.io.FixedLenFeature([3], tf.float32)}
        return scaled(tf.io.parse_example(text(None), sizes)["size"])

    assert [port.tensor for port in twins.frozen(twins.save(tmp_path, build)).inputs] == ["x:0"]
