"""Keras's GRU and LSTM compute what cuDNN's do, and so stand in for the GPU."""

import numpy as np
import pytest

import tfzoo
from scripts.samples.tf1 import legacy_graph, v1
from tests.support.samples import error
from tfzoo.tf import tf

UNITS, FEATURES, LAYERS = 5, 3, 2
X = np.random.default_rng(0).standard_normal((7, 2, FEATURES), np.float32)


def keras_cell(mode, features, backward, rng):
    """A Keras layer with random weights, and those weights as the cuDNN layers save them."""
    kind = tf.keras.layers.GRU if mode == "gru" else tf.keras.layers.LSTM
    layer = kind(UNITS, return_sequences=True, return_state=True, go_backwards=backward)
    layer.build((None, None, features))
    weights = [rng.normal(0, 0.5, w.shape).astype(np.float32) for w in layer.get_weights()]
    layer.set_weights(weights)
    kernel, bias = np.vstack(weights[:2]), weights[2]

    def gates(array, *order):
        parts = np.split(array, array.shape[-1] // UNITS, axis=-1)
        return np.concatenate([parts[index] for index in order], axis=-1)

    if mode == "lstm":
        return layer, {"kernel": gates(kernel, 0, 2, 1, 3), "bias": gates(bias, 0, 2, 1, 3)}
    return layer, {
        "gates/kernel": gates(kernel, 1, 0),
        "gates/bias": gates(bias.sum(axis=0), 1, 0),
        "candidate/input_projection/kernel": gates(weights[0], 2),
        "candidate/input_projection/bias": gates(bias[0], 2),
        "candidate/hidden_projection/kernel": gates(weights[1], 2),
        "candidate/hidden_projection/bias": gates(bias[1], 2),
    }


def keras_stack(mode, directions, starts, x):
    """The saved tensors, and the sequence and last states that they give."""
    rng, saved, ends = np.random.default_rng(1), {}, []
    x = x.transpose(1, 0, 2)
    for depth in range(LAYERS):
        places = [f"rnn/multi_rnn_cell/cell_{depth}"]
        if directions == 2:
            places = [
                f"stack_bidirectional_rnn/cell_{depth}/bidirectional_rnn/{d}" for d in ("fw", "bw")
            ]
        sequences = []
        for backward, place in enumerate(places):
            layer, tensors = keras_cell(mode, x.shape[-1], bool(backward), rng)
            saved |= {
                f"net/{place}/cudnn_compatible_{mode}_cell/{k}": v for k, v in tensors.items()
            }
            sequence, *end = layer(x, initial_state=[tf.constant(s[len(ends)]) for s in starts])
            sequences.append(sequence.numpy()[:, :: -1 if backward else 1])
            ends.append(end)
        x = np.concatenate(sequences, axis=-1)
    return saved, [x.transpose(1, 0, 2), *np.swapaxes(ends, 0, 1)]


def write_checkpoint(folder, mode, directions, starts, saved, lengths=None):
    with legacy_graph():
        x = v1.placeholder(tf.float32, X.shape, "x")
        buffer = v1.get_variable(
            "net/opaque_kernel", initializer=tf.zeros([1]), validate_shape=False
        )
        operands = {"input": x, "input_h": starts[0], "input_c": starts[-1], "params": buffer}
        options = {
            "rnn_mode": mode,
            "direction": "bidirectional" if directions == 2 else "unidirectional",
            "dropout": 0.5,
            "name": "rnn",
        }
        if lengths is None:
            tf.raw_ops.CudnnRNN(**operands, **options)
        else:
            tf.raw_ops.CudnnRNNV3(**operands, sequence_lengths=lengths, **options)
        v1.train.export_meta_graph(str(folder / "model.meta"))
    tf.raw_ops.SaveV2(
        prefix=str(folder / "model"),
        tensor_names=list(saved),
        shape_and_slices=[""] * len(saved),
        tensors=list(saved.values()),
    )


def run(folder, target, count):
    outputs = [f"rnn:{port}" for port in range(count)]
    result = tfzoo.convert(
        checkpoint=folder / "model",
        target=target,
        model={"outputs": outputs},
        benchmark={"enabled": False},
        out=folder / "out",
        cache=folder / "cache",
    )
    assert any("cuDNN" in item for item in result.manifest["verify"]["unverified"])
    fused = [fix for fix in result.manifest["fixes"] if fix["name"] == "recurrent_layers"]
    assert target != "ir" or len(fused[0]["nodes"]) in (LAYERS, 2 * LAYERS)
    return list(tfzoo.load(result)({"x:0": X}).values())


def first_states(mode, directions):
    shape = (1 if mode == "gru" else 2, LAYERS * directions, X.shape[1], UNITS)
    return np.random.default_rng(2).standard_normal(shape, np.float32)


@pytest.mark.parametrize(
    ("mode", "directions", "target"),
    [("gru", 2, "ir"), ("gru", 1, "frozen_pb"), ("lstm", 2, "frozen_pb"), ("lstm", 1, "ir")],
)
def test_sequences_and_last_states_match(mode, directions, target, tmp_path):
    starts = first_states(mode, directions)
    saved, expected = keras_stack(mode, directions, starts, X)
    write_checkpoint(tmp_path, mode, directions, starts, saved)

    for actual, wanted in zip(run(tmp_path, target, len(expected)), expected, strict=True):
        assert error(actual, wanted) < 1e-5


@pytest.mark.parametrize("target", ["frozen_pb", "ir"])
def test_steps_past_a_length_are_skipped(target, tmp_path):
    starts = first_states("gru", 2)
    saved, (sequence, end) = keras_stack("gru", 2, starts[:, :, :1], X[:4, :1])
    write_checkpoint(tmp_path, "gru", 2, starts, saved, lengths=[4, 7])

    actual, actual_end = run(tmp_path, target, 2)
    assert error(actual[:4, :1], sequence) < 1e-5
    assert error(actual_end[:, :1], end) < 1e-5
    assert not actual[4:, 0].any()


@pytest.mark.parametrize(
    ("lost", "message"),
    [("hidden_projection/bias", "lacks .*hidden_projection/bias"), ("cell_1", "has 2 cells")],
)
def test_missing_gate_weights_are_refused(lost, message, tmp_path):
    starts = first_states("gru", 1)
    saved, _ = keras_stack("gru", 1, starts, X)
    write_checkpoint(tmp_path, "gru", 1, starts, {k: v for k, v in saved.items() if lost not in k})

    with pytest.raises(tfzoo.TfzooError, match=message):
        run(tmp_path, "frozen_pb", 1)
