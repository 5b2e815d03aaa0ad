"""Batch sizes that a graph has built in, and open sizes that depend on each other."""

import numpy as np
import pytest

from tests.support import twins
from tests.support.corpus import SHARED, Case, assert_matches
from tests.support.twins import v1, weight
from tfzoo import TfzooError, load
from tfzoo.config.model import ModelConfig
from tfzoo.data.synthetic import Synthetic
from tfzoo.tf import run_graph, tf

ROWS = np.random.default_rng(0).uniform(-1, 1, (7, 5)).astype(np.float32)


def state_behind_an_activation(x, batch):
    state = tf.nn.relu(tf.zeros([batch, 3]) @ weight("s", (3, 3)) + weight("b", (3,), 0.1, 1))
    return tf.concat([x, state], 1) @ weight("w", (8, 2))


def decoder(x, batch):
    """Has start symbols, flags, and a constant that is made inside its loop."""
    table = weight("table", (5, 5))

    def step(count, symbols, finished, total):
        scores = tf.gather(table, symbols) + x
        scores = v1.where(scores > -9, scores, tf.ones([batch, 5]) * -np.inf)
        best = tf.argmax(scores, 1, tf.int32)
        return count + 1, best, finished | (best < 0), v1.where(finished, total, total + scores)

    start = 0, tf.fill([batch], 2), tf.tile([False], [batch]), tf.zeros([batch, 5])
    loose = tuple(tf.TensorShape(shape) for shape in ([], [None], [None], [None, 5]))
    return v1.while_loop(lambda count, *_: count < 3, step, start, loose)[3]


def last_steps(x, batch):
    return tf.gather(tf.reshape(x * weight("w", (5,)), [-1]), tf.range(batch) * 5 + chosen(x))


def chosen(x):
    return tf.argmax(x, 1, tf.int32)


def computed_shape(x, batch):
    return tf.concat([x * weight("w", (5,)), tf.fill([batch, tf.shape(x)[1] // 2], 0.5)], 1)


def bare_squeeze(x, batch):
    scores = tf.concat([x, tf.zeros([batch, 1])], 1) @ weight("w", (6, 1))
    return tf.squeeze(scores) if batch > 1 else scores[:, 0]


MODELS = [state_behind_an_activation, decoder, last_steps, computed_shape, bare_squeeze]


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("declared", [6, None])
def test_a_built_in_batch_is_freed(model, declared, tmp_path):
    prefix = twins.save(tmp_path, lambda: model(twins.image([declared, 5]), 6))
    frozen = twins.frozen(prefix, inputs=[{"tensor": "x", "shape": [-1, 5]}])
    for batch in (1, 7):
        feeds = {"x:0": ROWS[:batch]}
        expected = twins.run(lambda size=batch: model(twins.image([size, 5]), size), feeds)
        np.testing.assert_allclose(twins.result_of(frozen, feeds), expected, 1e-5, strict=True)
    assert frozen.inputs[0].shape == [-1, 5]
    assert frozen.outputs[0].shape[0] == -1


def mixes_its_samples():
    return weight("mix", (6, 6)) @ tf.concat([twins.image([None, 5]), tf.zeros([6, 1])], 1)


def test_a_batch_that_cannot_be_freed_is_named(tmp_path):
    prefix = twins.save(tmp_path, lambda: tf.add(mixes_its_samples(), 1))
    twins.edited(prefix, lambda _, nodes: [n.attr.pop("_output_shapes", 0) for n in nodes.values()])
    frozen = twins.frozen(prefix)
    assert frozen.inputs[0].shape == frozen.inputs[0].device_shape == [6, 5]
    assert any("batch size of 6 built in" in note for note in frozen.notes)
    with pytest.raises(TfzooError, match="batch size of 6 built in"):
        twins.frozen(prefix, inputs=[{"tensor": "x", "shape": [1, 5]}])


@pytest.mark.parametrize(
    "layer",
    [
        lambda x: tf.nn.atrous_conv2d(x, weight("k", (3, 3, 3, 2)), 2, "SAME"),
        lambda x: x * weight("w", (3,)) + tf.ones([2, 1, 1, 3]),
        lambda x: (
            tf.tile(tf.reduce_mean(x * weight("w", (3,)), [2, 3])[:, :1], [1, 2]) + tf.ones(2)
        ),
    ],
    ids=["paddings", "one row a sample", "a vector as long as the batch"],
)
def test_a_setting_with_as_many_rows_as_the_batch_stays(layer, tmp_path):
    prefix = twins.save(tmp_path, lambda: layer(twins.image((2, 6, 6, 3))))
    frozen = twins.frozen(prefix, inputs=[{"tensor": "x", "shape": [1, 6, 6, 3]}])
    expected = twins.run(lambda: layer(twins.image()), {"x:0": twins.X[:2]})[:1]
    actual = twins.result_of(frozen, {"x:0": twins.X[:1]})
    np.testing.assert_allclose(actual, expected, 1e-5, 1e-6, strict=True)


def test_deeplab_at_a_batch_of_one(tmp_path):
    case = Case("deeplab", SHARED / "faults")
    result = twins.convert(case.checkpoint(tmp_path), tmp_path, model=case.model())
    assert_matches(load(result)(case.inputs()), case.expected(), 1e-4)


def test_a_graph_that_groups_its_rows_is_given_a_whole_group(tmp_path):
    def build():
        rows = tf.tanh(twins.image([None, 5]) @ weight("w", (5, 4)))
        return tf.reduce_max(tf.reshape(rows, [-1, 10, 4]), 1)

    result = twins.convert(twins.save(tmp_path, build), tmp_path)
    assert result.manifest["verify"]["verdict"] == "passed"
    assert any("multiple of 10 rows" in note for note in result.manifest["notes"])
    assert load(result)({"x:0": ROWS.repeat(10, 0)})["y:0"].shape == (7, 4)


def valid(x, size):
    return tf.nn.conv2d(x, weight(f"k{size[0]}", (*size, 3, 3)), 1, "VALID")


def picture(name):
    return v1.placeholder(tf.float32, [None, None, None, 3], name)


def flattened():
    pooled = tf.nn.max_pool2d(valid(picture("a"), (3, 3)), 2, 2, "VALID")
    return tf.reshape(pooled, [tf.shape(pooled)[0], -1]) @ weight("w", (23 * 23 * 3, 2))


@pytest.mark.parametrize(
    ("build", "holds"),
    [
        (
            lambda: valid(picture("a") + picture("b"), (1, 1)) * valid(picture("c"), (7, 4)),
            lambda a, b, c: a == b and (c[1] - a[1], c[2] - a[2]) == (6, 3),
        ),
        (
            lambda: tf.concat([valid(picture("a"), (5, 5)), picture("b")], 3),
            lambda a, b: a[1] - b[1] == a[2] - b[2] == 4,
        ),
        (flattened, lambda a: a[1] == a[2] and a[1] in (48, 49)),
    ],
    ids=["product", "concat", "dense"],
)
def test_sizes_that_depend_on_others_are_solved_for(build, holds, tmp_path):
    frozen = twins.frozen(twins.save(tmp_path, build))
    sample = Synthetic(frozen, ModelConfig(), 0).sample(0, frozen.inputs)
    assert holds(*(sample[name].shape for name in sorted(sample)))
    assert run_graph(frozen.graph, ["y:0"], sample)["y:0"].size


@pytest.mark.parametrize("model", [decoder, state_behind_an_activation])
def test_a_built_in_batch_of_one_is_named(model, tmp_path):
    prefix = twins.save(tmp_path, lambda: model(twins.image([None, 5]), 1))
    twins.edited(prefix, lambda _, nodes: [n.attr.pop("_output_shapes", 0) for n in nodes.values()])
    assert twins.frozen(prefix).inputs[0].shape == [1, 5]


def test_a_dense_layers_even_bias_calls_for_no_trial_run(tmp_path, monkeypatch):
    prefix = twins.save(tmp_path, lambda: twins.image([None, 5]) @ weight("w", (5, 6)) + tf.ones(6))
    monkeypatch.delattr("tfzoo.pipeline.built_in_batch.trials.Trials")
    assert twins.frozen(prefix).inputs[0].shape == [-1, 5]
