"""What `tfzoo.load` computes after the IR: beam search and strings."""

import numpy as np
import pytest

from tests.support.ops import uniform
from tests.support.twins import convert, run, save, tf, v1, weight
from tfzoo import TfzooError, load
from tfzoo_runtime import beam_search

X = uniform(2, 9, 4) * 3
TARGETS = [("ir",), ("ir_myriad", "target.compile=false")]


@pytest.mark.parametrize("width", [1, 2, 5, 100])
@pytest.mark.parametrize("merge", [False, True])
def test_the_beam_search_finds_what_tensorflow_finds(width, merge):
    for seed, sharpness in enumerate([0.5, 2, 8]):
        logits, lengths = uniform(25, 4, 6, seed=seed) * sharpness, np.int32([25, 3, 17, 25])
        paths = min(width, 3)
        options = {"beam_width": width, "top_paths": paths, "merge_repeated": merge}
        found = tf.raw_ops.CTCBeamSearchDecoder(inputs=logits, sequence_length=lengths, **options)
        actual = beam_search.decode(logits, lengths, width, paths, merge)
        for got, wanted in zip(actual, tf.nest.flatten(found), strict=True):
            assert got.shape == wanted.shape
            np.testing.assert_allclose(got, wanted, rtol=1e-5)


def test_a_length_beyond_the_frames_is_refused():
    with pytest.raises(TfzooError, match=r"has 5 frames.*lengths \[6\]"):
        beam_search.decode(uniform(5, 1, 3), np.int32([6]), 4, 1, True)


def scores():
    x = v1.placeholder(tf.float32, [2, 9, 4], "x")
    return tf.reshape(tf.reshape(x, [-1, 4]) @ weight("w", (4, 5), -3, 3), [2, 9, 5])


def text():
    logits = tf.transpose(scores(), [1, 0, 2])
    (found,), _ = v1.nn.ctc_beam_search_decoder(logits, [9, 6], beam_width=4)
    return tf.sparse.to_dense(tf.cast(found, tf.int32), -1)


def words():
    names = [b"north", b"east", "süd".encode(), b"\xff", b""]
    return tf.gather(names, tf.argmax(scores(), 2))


def digits():
    return tf.expand_dims(tf.strings.as_string(tf.argmax(scores(), 2) - 2), 0)


@pytest.mark.parametrize("build", [text, words, digits])
@pytest.mark.parametrize("target", TARGETS, ids=lambda words: words[0])
def test_the_result_gives_the_source_s_tensor(tmp_path, build, target):
    result = convert(save(tmp_path, build), tmp_path, *target)
    assert result.manifest["verify"]["verdict"] == "passed"
    actual, expected = load(result)(X)["y:0"], run(build, {"x:0": X})
    assert actual.dtype == expected.dtype
    np.testing.assert_array_equal(actual, expected)


@pytest.mark.parametrize("rows", [1, 3])
def test_a_squeeze_without_axes_also_drops_a_batch_of_one(tmp_path, rows):
    def build():
        x = v1.placeholder(tf.float32, [None, 4], "x")
        return tf.sigmoid(tf.squeeze(x @ weight("w", (4, 1)))) * 2

    x = uniform(rows, 4)
    actual = load(convert(save(tmp_path, build), tmp_path, "ir"))(x)["y:0"]
    np.testing.assert_allclose(actual, run(build, {"x:0": x}), atol=1e-6, strict=True)


def test_joined_strings_are_refused_with_the_last_numbers_to_end_at(tmp_path):
    prefix = save(tmp_path, lambda: tf.strings.reduce_join(words(), 1))
    with pytest.raises(TfzooError, match=r"\(ReduceJoin\)\. .*end at ArgMax:0 through"):
        convert(prefix, tmp_path, "ir")
