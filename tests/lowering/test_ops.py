"""Each lowering must compute what TensorFlow's own op does, in TensorFlow and in OpenVINO."""

from functools import partial

import numpy as np
import pytest

from tests.support.corpus import SHARED, Case, assert_matches
from tests.support.ops import Example, uniform
from tests.support.twins import convert, edited, run, save, tf, v1, weight
from tfzoo import load
from tfzoo.lowering.rules import decompose
from tfzoo.tf import run_graph

raw = tf.raw_ops
IMAGES = uniform(2, 7, 9, 3)
ROWS, GROUPS, PICKED = uniform(5, 4), np.int32([0, 0, 1, 3, 3]), np.int32([4, 0, 1, 1, 2])
PLACES = np.array([[0, 1], [2, 0], [2, 3], [2, 3]])


def resize(op, size, **options):
    return lambda x: op(images=x, size=size, **options), IMAGES


def transform(interpolation):
    matrices = np.float32([[0.9, 0.31, -1.2, -0.27, 1.1, 0.63, 0.01, 0.02]] * 2)
    op = partial(raw.ImageProjectiveTransformV2, output_shape=[8, 6], interpolation=interpolation)
    return lambda x, t: op(images=x, transforms=t), IMAGES, matrices


def lstm(op, peepholes, **more):
    state = {"cs_prev": uniform(2, 4) * 4, "h_prev": uniform(2, 4, seed=1)}
    weights = {name: uniform(4, seed=n) for n, name in enumerate(("wci", "wcf", "wco"))}
    weights |= {"w": uniform(7, 16), "b": uniform(16)}
    return lambda x: op(x=x, **state, **weights, use_peephole=peepholes, **more)


def gru(x):
    weights = {"w_ru": uniform(7, 8), "w_c": uniform(7, 4), "b_ru": uniform(8), "b_c": uniform(4)}
    return raw.GRUBlockCell(x=x, h_prev=uniform(2, 4), **weights)


def spectrogram(audio, squared=True):
    return raw.AudioSpectrogram(input=audio, window_size=200, stride=80, magnitude_squared=squared)


def cepstrum(audio, rate):
    return raw.Mfcc(spectrogram=spectrogram(audio), sample_rate=rate, dct_coefficient_count=10)


def sparse(op):
    arguments = {"sp_indices": PLACES[:3], "sp_shape": [3, 4]}
    return lambda v, d: op(sp_values=v, dense=d, **arguments), uniform(3), uniform(4, low=0.5)


def sparse_product(values, dense):
    return raw.SparseTensorDenseMatMul(a_indices=PLACES, a_values=values, a_shape=[3, 4], b=dense)


def sparse_entropy(logits, labels):
    return raw.SparseSoftmaxCrossEntropyWithLogits(features=logits, labels=labels)


def on_sparse(build):
    return lambda values: build(tf.SparseTensor(PLACES[:3], values, [3, 4]))


def fill_empty_rows(indices, values):
    rest = {"dense_shape": [5, 4], "default_value": 7.0}
    *filled, is_empty, places = raw.SparseFillEmptyRows(indices=indices, values=values, **rest)
    return *filled, tf.cast(is_empty, tf.int32), places


def diagonals(x):
    square = tf.linalg.tensor_diag(x[0])
    replaced = tf.linalg.set_diag(x, tf.linalg.tensor_diag_part(square))
    return square, replaced, tf.linalg.diag(x), tf.linalg.diag_part(x)


def derivatives(x):
    nn = tf.nn
    signed = [f(x) for f in (nn.relu, nn.relu6, nn.elu, nn.leaky_relu, tf.tanh, tf.sigmoid)]
    positive = [f(nn.softplus(x)) for f in (tf.sqrt, tf.math.rsqrt, tf.math.reciprocal)]
    return [tf.gradients(y, x, grad_ys=x)[0] for y in (*signed, *positive)]


CASES = {
    "bicubic": resize(raw.ResizeBicubic, [16, 20]),
    "bicubic, corners": resize(raw.ResizeBicubic, [4, 13], align_corners=True),
    "bicubic, centres": resize(raw.ResizeBicubic, [14, 5], half_pixel_centers=True),
    "area": resize(raw.ResizeArea, [3, 4]),
    "area, corners": resize(raw.ResizeArea, [3, 12], align_corners=True),
    "bilinear transform": transform("BILINEAR"),
    "nearest transform": transform("NEAREST"),
    "lstm cell": (lstm(raw.LSTMBlockCell, False), uniform(2, 3)),
    "lstm cell, peepholes": (lstm(raw.LSTMBlockCell, True, cell_clip=-1.0), uniform(2, 3)),
    "lstm sequence": (lstm(raw.BlockLSTM, True, seq_len_max=5), uniform(5, 2, 3)),
    "lstm sequence, v2": (lstm(raw.BlockLSTMV2, False, seq_len_max=5), uniform(5, 2, 3)),
    "gru cell": (gru, uniform(2, 3)),
    "spectrogram": (partial(spectrogram, squared=False), uniform(1000, 1)),
    "cepstrum": (cepstrum, uniform(1000, 1), np.int32(16000)),
    "cepstrum at 8 kHz": (cepstrum, uniform(1000, 1), np.int32(8000)),
    "sparse times dense": sparse(raw.SparseDenseCwiseMul),
    "sparse by dense": sparse(raw.SparseDenseCwiseDiv),
    "sparse product": (sparse_product, uniform(4), uniform(4, 2)),
    "cross entropy": (sparse_entropy, uniform(3, 5), np.int64([4, 0, 2])),
    "sparse reshape": (on_sparse(lambda x: tf.sparse.reshape(x, [2, -1]).indices), uniform(3)),
    "sparse softmax": (on_sparse(lambda x: tf.sparse.softmax(x).values), uniform(3)),
    "empty rows": (fill_empty_rows, PLACES[[2, 0, 1]], uniform(3)),
    "bag sums": (tf.sparse.segment_sum, ROWS, PICKED, GROUPS),
    "bag means": (partial(tf.sparse.segment_mean, num_segments=6), ROWS, PICKED, GROUPS),
    "bag roots": (tf.sparse.segment_sqrt_n, ROWS, PICKED, GROUPS),
    "group means": (tf.math.segment_mean, ROWS, GROUPS),
    "group minima": (tf.math.segment_min, ROWS, GROUPS),
    "repeated places": (lambda i, u: tf.scatter_nd(i[:, None], u, [6, 4]), GROUPS, ROWS),
    "running product": (partial(tf.math.cumprod, axis=1, exclusive=True), ROWS.round(0) * 2),
    "among the best": (lambda x, t: tf.cast(v1.nn.in_top_k(x, t, 2), tf.int32), ROWS, GROUPS),
    "sorted places": (partial(tf.searchsorted, side="right"), GROUPS, PICKED),
    "diagonals": (diagonals, ROWS),
    "cross product": (tf.linalg.cross, uniform(2, 3), uniform(2, 3, seed=1)),
    "linear system": (tf.linalg.solve, uniform(3, 3) + 2 * np.eye(3, dtype="f"), uniform(3, 2)),
    "derivatives": (derivatives, ROWS),
    "square blocks": (
        lambda x: raw.SpaceToBatch(input=x, paddings=[[1, 0], [0, 1]], block_size=2),
        IMAGES,
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_a_lowered_op_computes_the_same(name):
    example = Example(*CASES[name], open_sizes=True)
    ops = {node.op for node in example.graph}
    example.assert_gives(example.in_openvino())
    graph = example.lowered(decompose("openvino")).draft.graph
    assert ops - {node.op for node in graph}
    example.assert_gives(run_graph(graph, example.outputs, example.feeds).values())


def foreign(op, *arrays):
    """The lowered result of an op that today's TensorFlow lacks."""
    example = Example(lambda *given: tf.identity_n(given, "op")[0], *arrays)
    node = example.graph["op"]
    example.graph.become(node, op, node.inputs, T=node.inputs[0].dtype)
    return run_graph(example.lowered().draft.graph, ["y:0"], example.feeds)["y:0"]


def test_gather_tree_follows_each_beam_back():
    rng = np.random.default_rng(0)
    tokens, parents = (rng.integers(0, n, (11, 2, 3), np.int32) for n in (9, 3))
    lengths, end = np.int32([11, 6]), np.int32(8)
    expected = np.full_like(tokens, end)
    for sample, final_beam in np.ndindex(2, 3):
        beam, row = final_beam, expected[:, sample, final_beam]
        for step in reversed(range(lengths[sample])):
            row[step], beam = tokens[step, sample, beam], parents[step, sample, beam]
        row[np.cumsum(row == end) > 0] = end
    np.testing.assert_array_equal(foreign("GatherTree", tokens, parents, lengths, end), expected)


def test_the_resampler_reads_zeros_beyond_the_edge():
    image = np.float32([[1, 2], [3, 4]]).reshape(1, 2, 2, 1)
    points = np.float32([[[0.5, 0.5], [1, 0], [-0.5, 1], [1.25, 1], [5, 0]]])
    np.testing.assert_allclose(foreign("Resampler", image, points).ravel(), [2.5, 2, 1.5, 3, 0])


def test_normal_draws_keep_their_law():
    (draws,) = Example(lambda x: x + tf.random.normal([20000]), np.float32(0)).in_openvino()
    assert abs(draws.mean()) < 0.05
    assert abs(draws.std() - 1) < 0.05
    assert abs((np.abs(draws) > 2).mean() - 0.0455) < 0.01


@pytest.mark.parametrize("open_sizes", [False, True])
def test_the_short_time_fourier_transform_converts(open_sizes):
    def build(audio):
        return tf.math.log(tf.abs(tf.signal.stft(audio, 100, 40)) + 1e-2)

    example = Example(build, uniform(2, 500), open_sizes=open_sizes)
    example.assert_gives(example.in_openvino())


def test_the_cepstrum_of_tf_signal_converts():
    example = Example(tf.signal.mfccs_from_log_mel_spectrograms, uniform(3, 16))
    example.assert_gives(example.in_openvino())


def test_categorical_draws_keep_their_law_at_large_logits():
    logits = np.log(np.float32([[0.1, 0.6, 0.3]])) + 200
    (draws,) = Example(lambda x: tf.random.categorical(x, 5000), logits).in_openvino()
    np.testing.assert_allclose(np.bincount(draws[0]) / 5000, [0.1, 0.6, 0.3], atol=0.04)


def test_a_gather_of_one_channel_converts_before_a_convolution():
    def build(x):
        picked = tf.gather(tf.nn.conv2d(x, uniform(3, 3, 3, 4), 1, "SAME"), [2], axis=3)
        return tf.nn.conv2d(picked, uniform(3, 3, 1, 2), 1, "SAME")

    example = Example(build, IMAGES)
    example.assert_gives(example.in_openvino())


def test_a_loop_may_hold_another():
    def repeated(step, start):
        return v1.while_loop(
            lambda count, x: count < 2, lambda count, x: (count + 1, step(x)), (0, start)
        )[1]

    def build(x):
        return repeated(partial(repeated, lambda y: tf.tanh(y @ uniform(3, 3))), x)

    example = Example(build, uniform(2, 3))
    example.assert_gives(example.in_openvino())


@pytest.mark.parametrize("version", ["", "V2"])
def test_the_tensor_arrays_of_the_first_releases_convert(tmp_path, version):
    def build():
        x, kernel = v1.placeholder(tf.float32, [4, 2, 3], "x"), weight("w", (3, 3))
        return tf.scan(lambda state, row: tf.tanh(state @ kernel + row), x, tf.zeros([2, 3]))

    def age(graph_def, nodes):
        graph_def.versions.producer = 15
        arrays = [name for name, node in nodes.items() if node.op == "TensorArrayV3"]
        flows = {f"{name}:1": f"{name}/flow" for name in arrays}
        for name in flows.values():
            zero = graph_def.node.add(name=name, op="Const")
            zero.attr["dtype"].type = tf.float32.as_datatype_enum
            zero.attr["value"].tensor.ParseFromString(tf.make_tensor_proto(0.0).SerializeToString())
        for node in nodes.values():
            node.input[:] = [flows.get(name, name) for name in node.input]
            if node.op.startswith("TensorArray"):
                node.op = node.op.replace("V3", version)
                node.attr.pop("identical_element_shapes", None)
                node.attr.pop("_output_shapes", None)
            elif node.op == "Enter" and node.input[0] in arrays:
                node.op, node.attr["T"].type = "Enter" if version else "RefEnter", 7  # a string

    result = convert(edited(save(tmp_path, build), age), tmp_path, "ir")
    assert "old_tensor_arrays" in [fix["name"] for fix in result.manifest["fixes"]]
    x = uniform(4, 2, 3)
    np.testing.assert_allclose(load(result)(x)["y:0"], run(build, {"x:0": x}), atol=1e-5)


def test_a_float64_model_takes_and_gives_float64(tmp_path):
    def build():
        x = v1.placeholder(tf.float64, [None, 4], "x")
        return tf.nn.softmax(tf.tanh(x @ weight("w", (4, 3), dtype=np.float64)))

    result = convert(save(tmp_path, build), tmp_path, "ir")
    assert result.manifest["verify"]["verdict"] == "passed"
    assert load(result)(np.ones((1, 4)))["y:0"].dtype == np.float64


@pytest.mark.parametrize(
    ("target", "shape"), [("frozen_pb", [1, 5, 3]), ("ir", [1, 5, 3]), ("ir", [1, -1, 3])]
)
def test_a_conditional_on_a_length_may_hold_a_loop_and_an_unfitting_side(tmp_path, target, shape):
    def build():
        x = v1.placeholder(tf.float32, [None, None, 3], "x")
        kernel = tf.identity(weight("w", (3, 3)))

        def summed():
            steps = tf.transpose(x, [1, 0, 2])
            return tf.scan(lambda state, step: tf.tanh(state @ kernel + step), steps, x[:, 0])[-1]

        return v1.cond(tf.equal(tf.shape(x)[1], 1), lambda: tf.squeeze(x, [1]), summed)

    model = {"inputs": [{"tensor": "x", "shape": shape}]}
    result = convert(save(tmp_path, build), tmp_path, target, model=model)
    assert result.manifest["verify"]["verdict"] == "passed"


@pytest.mark.slow
@pytest.mark.parametrize(
    "name",
    [
        "beam_search",
        "bilstm_crf",
        "contrib_transform_v1",
        "float64_net",
        "lstm_block_cell",
        "resampler",
    ],
)
def test_checkpoints_of_tensorflow_1_give_what_it_gave(tmp_path, name):
    case = Case(name, SHARED / "faults")
    result = convert(case.checkpoint(tmp_path), tmp_path, "ir", model=case.model())
    assert_matches(load(result)(case.inputs()), case.expected(), 1e-4)
