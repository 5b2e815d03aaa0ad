"""Recurrent layers run on the device, unrolled or one step at a time."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest

import tfzoo
from scripts.samples.tf1 import legacy_graph
from tests.support import recurrent
from tests.support.corpus import assert_matches
from tests.support.graphs import Net, assert_close, needs_toolchain
from tests.support.recurrent import bidirectional, dynamic_rnn, gru, lstm, v1
from tfzoo.lowering.myriad import loops
from tfzoo.tf import tf

SEQUENCE = [2, 7, 5]


def lengths_from(fractions):
    return tf.cast(fractions * 3 + 4, tf.int32)


def with_lengths(**options):
    def build(x, fractions):
        outputs, state = dynamic_rnn(lstm, x, lengths_from(fractions), **options)
        return [outputs, *state]

    return Net(build, SEQUENCE, [2])


def stacked(x):
    return dynamic_rnn(gru, dynamic_rnn(lstm, x)[0])[0]


def encoder_and_decoder(x, y):
    memory, state = dynamic_rnn(lstm, x)
    return dynamic_rnn(recurrent.attending(memory), y, state=state)[0]


def carried(x, cell, hidden):
    return dynamic_rnn(lstm, x, state=[cell, hidden])[1]


NETS = {
    "stacked": lambda: Net(stacked, SEQUENCE),
    "lengths": with_lengths,
    "lengths_by_cond": lambda: with_lengths(skips_by_cond=True),
    "bidirectional": lambda: Net(
        lambda x, f: bidirectional(gru, x, lengths_from(f)), SEQUENCE, [2]
    ),
    "attention": lambda: Net(encoder_and_decoder, SEQUENCE, [2, 4, 3]),
    "carried_state": lambda: Net(carried, SEQUENCE, [2, 8], [2, 8]),
}


QUICK = {("lengths", "step"), ("carried_state", "unroll")}


@pytest.mark.parametrize(
    ("name", "choice"),
    [
        pytest.param(*case, marks=[] if case in QUICK else [pytest.mark.slow])
        for case in product(NETS, ["unroll", "step"])
    ],
)
def test_a_recurrent_layer_runs_on_the_device(name, choice, tmp_path):
    built = NETS[name]().check(
        tmp_path, loops=choice, compile=True, simulate=True, overlap_stages=0
    )
    assert built.myriad["device_mac_share"] > 0.99
    assert ("loop" in built.places) == (choice == "step")
    assert built.written.notes == []


@pytest.mark.parametrize("cell", [lstm, gru])
def test_a_layer_that_its_author_unrolled_runs_on_the_device(cell, tmp_path):
    def build(x):
        state, outputs = [tf.zeros([2, 8])] * 2, []
        for frame in tf.unstack(x, axis=1):
            output, state = cell(frame, state)
            outputs.append(output)
        return tf.stack(outputs, 1)

    assert Net(build, SEQUENCE).check(tmp_path).places == ["device"]


def test_rows_that_go_straight_to_the_host_leave_the_iterations_in_one_part(tmp_path):
    def build(x, fractions):
        rows, _ = dynamic_rnn(lstm, x, lengths_from(fractions))
        return tf.cumsum(rows, axis=1)

    assert Net(build, SEQUENCE, [2]).check(tmp_path).places.count("device") == 1


def test_a_loop_in_a_conditional_that_the_shape_decides_runs_on_the_device(tmp_path):
    def build(x):
        def of_one_frame():
            return recurrent.dense(tf.squeeze(x, 1), recurrent.UNITS, 1)

        return tf.cond(tf.shape(x)[1] < 2, of_one_frame, lambda: dynamic_rnn(lstm, x)[1][1])

    net = Net(build, [2, None, 5], sizes=[SEQUENCE])
    net.frozen.inputs[0] = replace(net.frozen.inputs[0], shape=SEQUENCE)
    assert net.check(tmp_path).myriad["device_mac_share"] == 1


def test_the_size_chooses_between_unrolling_and_steps(tmp_path, monkeypatch):
    net = Net(stacked, SEQUENCE)
    assert net.check(tmp_path).places == ["device"]
    monkeypatch.setattr(loops, "_MOST_UNROLLED_WEIGHTS", 100)
    parts = net.check(tmp_path).myriad["parts"]
    assert [part["turns"] for part in parts] == [None, 7, None, 7]
    # The step multiplies only the state: the input's share is computed for all iterations at once.
    assert parts[1]["macs"] == 2 * 8 * 32


@needs_toolchain
def test_a_decoder_that_feeds_itself_stops_where_the_source_does(tmp_path):
    def build(x):
        memory, state = dynamic_rnn(lstm, x)
        return recurrent.greedy_decoder(recurrent.attending(memory), state, most=30)

    net = Net(build, [1, 7, 5])
    built = net.check(tmp_path, compile=True, simulate=True, overlap_stages=0)
    assert 1 < len(*net.expected().values()) < 30
    assert built.myriad["device_mac_share"] > 0.8


def test_a_loop_of_open_length_is_told_how_to_reach_the_device(tmp_path):
    def build(x):
        return recurrent.dense(dynamic_rnn(lstm, x)[1][1], 256, 1)

    notes = Net(build, [1, None, 5], sizes=[[1, 7, 5]]).write(tmp_path).written.notes
    assert any("[1, -1, 5] a full shape or device_shape" in note for note in notes)


def test_a_loop_that_draws_noise_stays_on_the_host_and_says_why(tmp_path):
    def build(x):
        def iteration(count, rows):
            return count + 1, recurrent.dense(rows, 5, 1) + tf.random.uniform([3, 5])

        return v1.while_loop(lambda count, _: count < 2, iteration, [0, recurrent.dense(x, 5, 2)])[
            1
        ]

    (note,) = Net(build, [3, 4]).write(tmp_path).written.notes
    assert "stays on the host: it holds" in note and "RandomUniform" in note


@needs_toolchain
def test_a_growing_state_is_kept_inside_fp16(tmp_path):
    def summing(x, state):
        total = state[0] + recurrent.dense(x, 8, 1) ** 2 + 0 * recurrent.dense(state[1], 8, 2)
        return tf.tanh(total * 1e-5), [total, tf.tanh(total * 1e-5)]

    net = Net(lambda x: dynamic_rnn(summing, x)[0], [1, 40, 5], span=(-100, 100))
    built = net.write(tmp_path, loops="step", compile=True, simulate=True)
    assert_close(built.emulated(net.feeds), net.expected(), 0.02)


@pytest.mark.parametrize("choice", [pytest.param("unroll", marks=pytest.mark.slow), "step"])
def test_shorter_input_gives_the_sources_result_behind_a_backward_layer(choice, tmp_path):
    with legacy_graph() as graph:
        x = v1.placeholder(tf.float32, [1, None, 5], "x")
        y = tf.identity(bidirectional(lstm, bidirectional(gru, x)), "y")
    (tmp_path / "graph.pb").write_bytes(graph.as_graph_def().SerializeToString())
    result = tfzoo.convert(
        checkpoint=tmp_path / "graph.pb",
        model={"inputs": [{"tensor": "x", "device_shape": [1, 6, 5]}], "outputs": ["y"]},
        target="ir_myriad",
        out=tmp_path / "out",
        cache=tmp_path / "cache",
        **{"target.loops": choice, "target.compile": False, "benchmark.enabled": False},
    )
    feeds = {"x:0": np.random.default_rng(0).random([1, 4, 5], np.float32)}
    with v1.Session(graph=graph) as session:
        assert_matches(tfzoo.load(result)(feeds), {"y:0": session.run(y, feeds)}, 5e-3)
