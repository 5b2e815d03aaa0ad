import numpy as np
import pytest

import tfzoo
from scripts.samples.tf1 import kernel, legacy_graph, save, v1
from tests.support.samples import error, fix_names
from tfzoo.tf import tf

LENGTHS = np.int32([9, 13])


def masked(x, lengths, size):
    return x * tf.expand_dims(tf.sequence_mask(lengths, size, x.dtype), 2)


def rounded(lengths):
    return (tf.reduce_max(lengths) + 7) // 8 * 8


def sized_by_default(x, lengths):
    return tf.nn.conv1d(masked(x, lengths, None), kernel("kernel", [3, 4, 4]), 1, "SAME")


def padded_by_the_caller(x, lengths):
    x = tf.nn.conv1d(masked(x, lengths, rounded(lengths)), kernel("kernel", [3, 4, 4]), 2, "SAME")
    return masked(x, (lengths + 1) // 2, rounded(lengths) // 2)


def padded_by_the_graph(x, lengths):
    missing = rounded(lengths) - tf.reduce_max(lengths)
    return padded_by_the_caller(tf.pad(x, [[0, 0], [0, missing], [0, 0]]), lengths)


def also_divided_by_the_longest(x, lengths):
    return padded_by_the_caller(x, lengths) / tf.cast(tf.reduce_max(lengths), tf.float32)


def features(frames):
    """What lies past a length is not zero, so that only the masks can hide it."""
    return np.random.default_rng(0).standard_normal((2, 64, 4), np.float32)[:, :frames]


def convert(build, frames, folder):
    """The result, and what the source gives at the only size that it takes."""
    feeds = {"x:0": features(frames), "lengths:0": LENGTHS}
    with legacy_graph(), v1.Session() as session:
        x = v1.placeholder(tf.float32, [None, None, 4], "x")
        y = tf.identity(build(x, v1.placeholder(tf.int32, [None], "lengths")), "y")
        session.run(v1.global_variables_initializer())
        expected = session.run(y, feeds)
        with pytest.raises(tf.errors.InvalidArgumentError):
            session.run(y, {**feeds, "x:0": features(40)})
        save(session, folder / "source" / "model")
    np.savez(folder / "inputs.npz", **feeds)
    result = tfzoo.convert(
        checkpoint=folder / "source",
        model={"outputs": ["y"]},
        verify={"inputs": folder / "inputs.npz"},
        benchmark={"enabled": False},
        out=folder / "out",
        cache=folder / "cache",
    )
    return result, expected


@pytest.mark.parametrize(
    ("build", "frames"),
    [(sized_by_default, 13), (padded_by_the_caller, 16), (padded_by_the_graph, 13)],
)
def test_any_padding_gives_the_same_values(build, frames, tmp_path):
    result, expected = convert(build, frames, tmp_path)
    model = tfzoo.load(result)

    assert "length_masks" in fix_names(result)
    for size in (13, 16, 37, 40):
        actual = model({"x:0": features(size), "lengths:0": LENGTHS})["y:0"]
        assert error(actual[:, : expected.shape[1]], expected) < 1e-6


def test_a_longest_length_that_also_counts_is_left_alone(tmp_path):
    result, expected = convert(also_divided_by_the_longest, 16, tmp_path)
    actual = tfzoo.load(result)({"x:0": features(16), "lengths:0": LENGTHS})["y:0"]

    assert "length_masks" not in fix_names(result)
    assert error(actual, expected) < 1e-6
