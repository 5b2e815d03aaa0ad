"""The rewrites for speed keep TensorFlow's values, apply where they gain, and nowhere else."""

import numpy as np
import pytest

from tests.support.graphs import Net, assert_close, conv, weights
from tfzoo.compose.composer import Composer
from tfzoo.lowering import speedups
from tfzoo.lowering.draft import lower
from tfzoo.passes.tidying import channels_first, fold_constants
from tfzoo.targets import registry
from tfzoo.tf import run_graph, tf
from tfzoo_runtime import onnx, openvino, tflite

CONFIG = Composer().compose(["target=onnx"]).config
IMAGE, TOKENS = (None, None, None, 8), (None, None, 8)
FED = {IMAGE: (2, 5, 7, 8), TOKENS: (2, 5, 8)}
GAIN, SHIFT = weights(8) + 1, weights(8, seed=1)


def layer(x, channels=8, size=3, stride=1, padding="SAME", seed=0, activation=tf.nn.relu):
    bias = weights(channels, seed=seed) / 4
    return activation(tf.nn.bias_add(conv(x, channels, size, stride, padding, seed), bias))


def linear(x, *sizes, **options):
    return layer(x, *sizes, activation=lambda y: y, **options)


def dense(x, channels=8, seed=0):
    return tf.tensordot(x, weights(x.shape[-1], channels, seed=seed), [[2], [0]]) + 0.5


def doubled(x, method="nearest", factor=2):
    return tf.image.resize(x, tf.shape(x)[1:3] * factor, method)


def bordered(x, mode):
    return tf.pad(x, [[0, 0], [1, 1], [1, 1], [0, 0]], mode)


def by_moments(x, axes=(-1,), shift=SHIFT):
    mean, variance = tf.nn.moments(x, list(axes), keepdims=True)
    return tf.nn.batch_normalization(x, mean, variance, shift, GAIN, 1e-5)


def by_hand(x, spread):
    centred = x - tf.reduce_mean(x, -1, keepdims=True)
    return centred / spread(tf.reduce_mean(centred * centred, -1, keepdims=True)) * GAIN


def as_batch_norm(x):
    rows = tf.reduce_prod(tf.shape(x)[:2])
    flat, ones = tf.reshape(x, [1, rows, 8, 1]), tf.fill([rows], 1.0)
    norm = tf.compat.v1.nn.fused_batch_norm(flat, ones, tf.fill([rows], 0.0), data_format="NCHW")
    return tf.reshape(norm[0], tf.shape(x)) * GAIN


def block(x):
    return by_moments(x + dense(tf.nn.gelu(dense(x, 16))))


def stage(x, size=3, padding="SAME", reads_all=False):
    y = tf.nn.relu(linear(layer(layer(x, 8, 1), 8, size, 1, padding), 8, 1))
    y = y + x if padding == "SAME" else y
    return [linear(y, 16, 1, 2), layer(y, 16, 1, 2, seed=1), *([y] if reads_all else [])]


def pruned(x, bias=0.0, by_reader=False, beside=False):
    first, second = weights(3, 3, 8, 48), weights(3, 3, 48, 4)
    (second[:, :, ::2] if by_reader else first[..., ::2])[...] = 0
    y = tf.nn.relu(tf.nn.bias_add(tf.nn.conv2d(x, first, 1, "SAME"), np.full(48, bias, "float32")))
    z = tf.nn.conv2d(tf.nn.max_pool2d(y, 2, 1, "SAME"), second, 1, "SAME")
    return [z, y * 2] if beside else z


FUSED, EARLIER, MERGED, UNREAD = "fused_forms", "before_upsampling", "merged_layers", "unread_work"
ON_TOKENS = {
    "a dense layer": (dense, {FUSED}),
    "layer norm by moments": (by_moments, {FUSED}),
    "layer norm with no shift": (lambda x: by_moments(x, shift=None), {FUSED}),
    "layer norm by hand": (lambda x: by_hand(x, lambda v: tf.sqrt(v + 1e-3)), {FUSED}),
    "layer norm as a batch norm": (as_batch_norm, {FUSED}),
    "epsilon outside the root": (lambda x: by_hand(x, lambda v: tf.sqrt(v + 1e-9) + 1e-6), set()),
    "a floor on the variance": (lambda x: by_hand(x, lambda v: tf.maximum(v, 0.3) ** 0.5), set()),
    "GELU": (tf.nn.gelu, {FUSED}),
    "GELU by hand": (lambda x: x * (0.5 * (1 + tf.math.erf(x / np.sqrt(2)))), {FUSED}),
    "nearly GELU": (lambda x: x * (0.5 * (1 + tf.math.erf(x / 1.41))), set()),
    "the first token": (lambda x: block(block(x))[:, 0], {FUSED, UNREAD}),
    "the last token": (lambda x: block(x)[:, -1, :4], {FUSED, UNREAD}),
    "tokens that mix": (lambda x: by_moments(dense(x), [1])[:, 0], {FUSED}),
    "a mask by token": (lambda x: dense(x * x[..., :1])[:, -1], {FUSED, UNREAD}),
    "all tokens too": (lambda x: [(y := block(x))[:, 0], y], {FUSED}),
}
ON_IMAGES = {
    "instance norm": (lambda x: by_moments(x, [1, 2]), {FUSED}),
    "repeats": (lambda x: tf.repeat(tf.repeat(x, 2, 1), 3, 2), {FUSED}),
    "1 x 1 after a resize": (lambda x: layer(doubled(x, "bilinear"), 4, 1), {EARLIER}),
    "a widening 1 x 1": (lambda x: layer(doubled(x, "bilinear"), 16, 1), set()),
    "3 x 3 after doubling": (lambda x: layer(doubled(x), 5), {EARLIER}),
    "3 x 3 after repeats": (lambda x: layer(tf.repeat(tf.repeat(x, 2, 1), 2, 2)), {FUSED, EARLIER}),
    **{
        f"doubled and padded by {mode}": (
            lambda x, mode=mode: layer(bordered(doubled(x), mode), padding="VALID"),
            {EARLIER},
        )
        for mode in ("CONSTANT", "REFLECT", "SYMMETRIC")
    },
    "3 x 3 after tripling": (lambda x: layer(doubled(x, factor=3)), set()),
    "3 x 3 after a fixed size": (lambda x: layer(tf.image.resize(x, [64, 128], "nearest")), set()),
    "summed windows": (lambda x: linear(x, 16, 3) + linear(x, 16, 1, seed=1), {MERGED}),
    "summed and strided": (lambda x: linear(x, 16, 3, 2) + linear(x, 16, 1, 2), set()),
    "narrow heads": (lambda x: [layer(x, 2), layer(x, 3), linear(x, 4)], {MERGED}),
    "whole blocks": (lambda x: [layer(x, 16), layer(x, 32)], set()),
    "a strided stage": (stage, {UNREAD}),
    "an even window before it": (lambda x: stage(x, 2), {UNREAD}),
    "no padding before it": (lambda x: stage(x, 3, "VALID"), {UNREAD}),
    "a stage that is read whole": (lambda x: stage(x, reads_all=True), set()),
    "zero filters": (lambda x: pruned(x, -0.1), {UNREAD}),
    "zero filters with a bias": (lambda x: pruned(x, 0.1), set()),
    "ignored channels": (lambda x: pruned(x, 0.1, by_reader=True), {UNREAD}),
    "channels that another reads": (lambda x: pruned(x, by_reader=True, beside=True), set()),
}
CASES = {name: (*case, TOKENS) for name, case in ON_TOKENS.items()}
CASES |= {name: (*case, IMAGE) for name, case in ON_IMAGES.items()}


def net_of(name):
    """Returns the case as freezing would leave it."""
    build, _, shape = CASES[name]
    net = Net(build, shape, sizes=[FED[shape]])
    lowering = lower([], net.frozen, CONFIG)
    lowering.draft.outputs = lowering.draft.ends
    lowering.draft.path = lambda controls=False: []
    lowering.run([channels_first.to_channels_last, fold_constants.fold])
    net.frozen.graph = net.frozen.reference = lowering.draft.graph
    return net


def expected_of(net):
    return run_graph(net.frozen.graph, net.frozen.output_names, net.feeds)


@pytest.mark.parametrize("name", CASES)
def test_a_rewrite_applies_where_it_should_and_keeps_the_values(name):
    net = net_of(name)
    lowering = lower([speedups.apply("onnx")], net.frozen, CONFIG)
    assert {fix.name for fix in lowering.journal.fixes} == CASES[name][1]
    found = run_graph(lowering.draft.graph, net.frozen.output_names, net.feeds)
    assert_close(found, expected_of(net), 1e-5)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("target", "engine"), [("onnx", onnx), ("tflite", tflite), ("ir", openvino)]
)
@pytest.mark.parametrize("name", [name for name, case in CASES.items() if case[1]])
def test_each_runtime_computes_the_rewritten_form(tmp_path, name, target, engine):
    net = net_of(name)
    config = Composer().compose([f"target={target}"]).config
    written = registry.find(target).write(net.frozen, config, tmp_path)
    found = engine.open_engine(tmp_path, written.runtime, None)(net.feeds)
    assert_close(found, expected_of(net), 1e-4)


def test_onnx_runtime_fuses_layer_norm_and_gelu(tmp_path):
    import onnx as files

    registry.find("onnx").write(net_of("all tokens too").frozen, CONFIG, tmp_path)
    runtime = onnx.import_runtime()
    options = runtime.SessionOptions()
    options.graph_optimization_level = runtime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(tmp_path / "fused.onnx")
    runtime.InferenceSession(str(tmp_path / "model.onnx"), options, ["CPUExecutionProvider"])
    ops = " ".join(node.op_type for node in files.load(tmp_path / "fused.onnx").graph.node)
    assert "LayerNormalization" in ops and "Gelu" in ops and "Reshape" not in ops


def test_int8_keeps_the_sources_layers():
    config = Composer().compose(["target=onnx", "target.precision=int8"]).config
    assert not lower([speedups.apply("onnx")], net_of("narrow heads").frozen, config).journal.fixes
