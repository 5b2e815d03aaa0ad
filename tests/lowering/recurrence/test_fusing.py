"""Recurrent layers become each runtime's own op or a loop over blocks, with TensorFlow's values."""

from collections import Counter
from importlib import import_module
from xml.etree import ElementTree

import numpy as np
import pytest

import tfzoo
from tests.lowering.recurrence import cells
from tests.support.graphs import weights
from tests.support.ops import Example, uniform
from tests.support.recurrent import UNITS, dynamic_rnn, lstm
from tests.targets.portable.helpers import onnx_ops, tflite_ops, verdict
from tests.targets.portable.test_old_runtimes import outputs_in_old_runtimes
from tfzoo.config.schema import Config
from tfzoo.lowering.recurrence.fusing import fuse
from tfzoo.passes.frozen import FrozenModel
from tfzoo.targets import registry
from tfzoo.tf import run_graph, tf
from tfzoo_runtime.ports import Port

TARGETS = ("onnx", "ir", "tflite")
every_target = pytest.mark.parametrize("target", TARGETS)
FEATURES = 3


class Written:
    """An example's file, as a target writes it."""

    def __init__(self, example, name, folder, **options):
        ports = [Port(each, example.graph.tensor(each).dtype) for each in example.outputs]
        frozen = FrozenModel(example.graph, example.graph, example.inputs, ports)
        target = registry.find(name)
        folder.mkdir(exist_ok=True)
        artifact = target.write(frozen, Config(target=target.options(name=name, **options)), folder)
        engine = import_module(f"tfzoo_runtime.{target.engine}")
        self._example, self._run = example, engine.open_engine(folder, artifact.runtime, None)
        self.folder = folder
        self.fused = [n for f in artifact.fixes if f.name == "recurrent_layers" for n in f.nodes]

    def check(self, *arrays, tolerance=2e-5):
        example = self._example
        feeds = dict(zip(example.feeds, arrays, strict=True)) if arrays else example.feeds
        actual, expected = self._run(feeds), run_graph(example.graph, example.outputs, feeds)
        for name, wanted in expected.items():
            assert actual[name].shape == wanted.shape, name
            np.testing.assert_allclose(actual[name], wanted, tolerance, tolerance, err_msg=name)


def ir_ops(result):
    layers = ElementTree.parse(result.folder / "model.xml").getroot().find("layers")
    return Counter(layer.get("type") for layer in layers)


def all_cells(x, lengths=None):
    x = tf.reshape(x, [tf.shape(x)[0], tf.shape(x)[1], FEATURES])
    results = []
    for cell, widths in cells.KNOWN.items():
        first = [tf.ones_like(x[:, 0, :1]) * weights(1, n, seed=k) for k, n in enumerate(widths)]
        results += dynamic_rnn(cell, x, lengths, first)
    return results


@every_target
def test_every_form_of_cell_is_right_at_any_size_and_length(target, tmp_path):
    example = Example(all_cells, uniform(3, 5, FEATURES), np.int32([5, 0, 2]), open_sizes=True)
    written = Written(example, target, tmp_path)
    assert len(written.fused) == len(cells.KNOWN)
    written.check()
    written.check()  # a second call starts afresh
    written.check(uniform(1, 1, FEATURES), np.int32([1]))
    written.check(uniform(2, 4, FEATURES), np.int32([0, 0]))
    written.check(uniform(4, 300, FEATURES), np.int32([1, 290, 137, 8]))
    padded = uniform(2, 9, FEATURES)
    padded[0, 4:] = np.nan
    written.check(padded, np.int32([4, 9]))
    if target == "onnx":
        ops = onnx_ops(written)
        assert [ops[name] for name in ("LSTM", "GRU", "RNN", "Loop")] == [7, 4, 1, 0]
    if target == "ir":  # hard sigmoids and peepholes go in loops
        ops = ir_ops(written)
        assert [ops[f"{kind}Sequence"] for kind in ("LSTM", "GRU", "RNN")] == [5, 3, 1]


def masked(x, mask, repeats):
    """Skips frames as Keras does, which gives zeros there or else repeats the last output."""
    frames, flags = tf.transpose(x, [1, 0, 2]), tf.transpose(mask)[..., None]

    def step(carried, given):
        output, state = lstm(given[0], carried[1:])
        olds = [carried[0] if repeats else tf.zeros_like(output), *carried[1:]]
        return [tf.where(given[1], *pair) for pair in zip([output, *state], olds, strict=True)]

    def iteration(time, rows, carried):
        carried = step(carried, (tf.gather(frames, time), tf.gather(flags, time)))
        return time + 1, rows.write(time, carried[0]), carried

    first = [tf.fill([tf.shape(x)[0], UNITS], value) for value in (0.3, -0.5, 0.7)]
    count = tf.shape(frames)[0]
    start = 0, tf.TensorArray(tf.float32, count), first
    _, rows, last = tf.while_loop(lambda time, *_: time < count, iteration, start)
    return rows.stack(), last[1:]


@every_target
@pytest.mark.parametrize("frames", [5, 19])
def test_a_mask_may_have_holes_and_leading_padding(target, frames, tmp_path):
    def build(x, mask):
        return masked(x, mask, repeats=True), masked(x[:, ::-1], mask[:, ::-1], repeats=False)

    mask = uniform(5, frames) > -0.3
    mask[0], mask[1], mask[2, :3], mask[3, 2:] = False, True, False, False
    written = Written(Example(build, uniform(5, frames, FEATURES), mask), target, tmp_path)
    assert len(written.fused) == 2
    written.check()


@every_target
def test_a_loop_that_the_data_end_may_never_run(target, tmp_path):
    def build(x, count):
        def iteration(time, rows, state):
            output, state = lstm(tf.gather(x, time), state)
            return time + 1, rows.write(time, output), state

        rows = tf.TensorArray(tf.float32, 6, element_shape=[2, UNITS])
        start = 0, rows, [tf.constant(uniform(2, UNITS, seed=seed)) for seed in (1, 2)]
        time, rows, state = tf.while_loop(lambda time, *_: time < count, iteration, start)
        return time, rows.stack(), state

    x = uniform(6, 2, FEATURES)
    written = Written(Example(build, x, np.int32(4)), target, tmp_path)
    assert written.fused
    for count in (4, 0, 6, -1):
        written.check(x, np.array(count, np.int32))


@every_target
def test_an_empty_batch_or_sequence_gives_the_first_state(target, tmp_path):
    def build(x, first):
        x = tf.reshape(x, [tf.shape(x)[0], tf.shape(x)[1], FEATURES])
        first = tf.reshape(first, [-1, UNITS])
        return dynamic_rnn(lstm, x, state=[first, -first])[1]

    example = Example(build, uniform(2, 3, FEATURES), uniform(2, UNITS), open_sizes=True)
    written = Written(example, target, tmp_path)
    written.check(uniform(0, 3, FEATURES), uniform(0, UNITS))
    written.check(uniform(2, 0, FEATURES), uniform(2, UNITS))
    written.check()


@pytest.mark.parametrize("name", cells.NEAR_MISSES)
def test_what_only_resembles_a_cell_stays_a_loop(name):
    example = Example(lambda x: dynamic_rnn(cells.NEAR_MISSES[name], x), uniform(2, 4, FEATURES))
    lowering = example.lowered(fuse(""), config=Config())
    assert lowering.draft.graph.of_op("LoopCond")
    assert [each.node for each in lowering.journal.declined] == ["while"]


def test_a_mask_by_unit_stays_a_loop():
    def cell(x, state):
        output, new = lstm(x, state)
        return output, [tf.where(x[:, :1] > 0, *pair) for pair in zip(new, state, strict=True)]

    example = Example(lambda x: dynamic_rnn(cell, x), uniform(2, 4, FEATURES))
    assert not example.lowered(fuse(""), config=Config()).draft.cells


def test_a_layer_inside_another_loop_stays_as_it_is():
    def build(x):
        return tf.map_fn(lambda each: dynamic_rnn(lstm, each)[0], x)

    example = Example(build, uniform(2, 2, 4, FEATURES))
    assert not example.lowered(fuse(""), config=Config()).draft.cells


def test_a_tflite_file_does_not_grow_with_the_sequence(tmp_path):
    def size(frames):
        example = Example(lambda x: dynamic_rnn(lstm, x), uniform(2, frames, FEATURES))
        written = Written(example, "tflite", tmp_path / str(frames))
        written.check()
        return (written.folder / "model.tflite").stat().st_size

    assert size(3001) < 1.05 * size(301)


def test_tflite_still_unrolls_for_static_shapes(tmp_path):
    example = Example(lambda x: dynamic_rnn(lstm, x), uniform(1, 20, FEATURES))
    written = Written(example, "tflite", tmp_path, static_shapes=True)
    written.check()
    assert "WHILE" not in tflite_ops(written)


@every_target
@pytest.mark.parametrize("precision", ["float16", "int8_weights"])
def test_smaller_weights_keep_the_last_cell_state(target, precision, tmp_path):
    def build(x, lengths):
        return dynamic_rnn(lstm, x, lengths)

    example = Example(build, uniform(3, 20, 16), np.int32([20, 0, 3]))
    Written(example, target, tmp_path, precision=precision).check(tolerance=0.02)


def keras_model(library, frames):
    layers, x = library.layers, library.Input((frames, FEATURES))
    real = layers.Masking()(x)
    rows, *state = layers.LSTM(6, return_sequences=True, return_state=True)(real)
    hard = {"recurrent_activation": "hard_sigmoid", "use_bias": False, "go_backwards": True}
    outputs = [
        layers.LSTM(6, implementation=1, **hard)(real, initial_state=state),
        layers.Bidirectional(layers.GRU(5, return_sequences=True))(rows),
        layers.GRU(5, reset_after=False, dropout=0.2, recurrent_dropout=0.2)(x),
        layers.SimpleRNN(4, return_sequences=True)(x),
    ]
    model = library.Model(x, layers.Concatenate()([layers.Flatten()(each) for each in outputs]))
    model.set_weights([uniform(*each.shape, low=-0.6, high=0.6) for each in model.get_weights()])
    return model


@pytest.mark.slow
@pytest.mark.parametrize("library", ["keras", "tf_keras"])
def test_the_layers_of_keras_are_all_recognised(library, tmp_path):
    model = keras_model(pytest.importorskip(library), frames=140)
    model.export(str(tmp_path / "saved"))
    x = uniform(4, 140, FEATURES) * (uniform(4, 140, 1) > -0.5)
    x[0], x[1, :30], x[2, 5:] = 0, 0, 0
    for target in TARGETS:
        places = {"checkpoint": tmp_path / "saved", "cache": tmp_path / "cache"}
        result = tfzoo.convert(
            "benchmark.enabled=false", target=target, out=tmp_path / target, **places
        )
        assert verdict(result) == "passed"
        (fix,) = (each for each in result.manifest["fixes"] if each["name"] == "recurrent_layers")
        assert len(fix["nodes"]) == 6
        (made,) = tfzoo.load(result)(x).values()
        np.testing.assert_allclose(made, model(x), atol=2e-5)
        if target != "ir":
            for (old,) in outputs_in_old_runtimes(result, f"model.{target}", x[3:]):
                np.testing.assert_allclose(old, made[3:], atol=2e-5)
