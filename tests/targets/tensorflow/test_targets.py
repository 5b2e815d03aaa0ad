"""The TensorFlow targets as other programs read them, and the benchmark."""

import numpy as np
import pytest

import tfzoo
from tests.support import layers
from tests.support.twins import X, conv, convert, image, run, save, tf, v1


def network(training=True):
    return conv(layers.ALL["fused"](conv(image(), "first"), "norm", training), "last")


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    return save(tmp_path_factory.mktemp("source"), network)


def test_a_saved_model_serves_by_its_signature(prefix, tmp_path):
    result = convert(prefix, tmp_path, "saved_model")
    serve = tf.saved_model.load(str(result.folder)).signatures["serving_default"]
    expected = run(lambda: network(False))
    np.testing.assert_allclose(serve(x=tf.constant(X))["y"], expected, atol=1e-5)


@pytest.fixture(scope="module")
def trainable(prefix, tmp_path_factory):
    folder = tmp_path_factory.mktemp("trainable")
    return convert(prefix, folder, "saved_model", "target.variables=true").folder


def test_a_gradient_step_lowers_the_loss(trainable):
    model = tf.saved_model.load(str(trainable))
    serve = model.signatures["serving_default"]
    weights = [variable for variable in model.variables if variable.trainable]
    names = {variable.name.removesuffix(":0") for variable in weights}
    assert names == {"first/kernel", "last/kernel", "norm/gamma", "norm/beta"}
    assert len(model.variables) == len(weights) + 2

    def loss():
        return tf.reduce_mean(serve(x=tf.constant(X))["y"] ** 2)

    with tf.GradientTape() as tape:
        before = loss()
    for variable, gradient in zip(weights, tape.gradient(before, weights), strict=True):
        variable.assign_sub(0.01 * gradient)
    assert loss() < before


def test_session_code_finds_the_variables_and_trains_them(trainable):
    with tf.Graph().as_default() as graph, v1.Session() as session:
        v1.saved_model.load(session, ["serve"], str(trainable))
        assert (len(v1.global_variables()), len(v1.trainable_variables())) == (6, 4)
        loss = tf.reduce_mean(graph.get_tensor_by_name("y:0") ** 2)
        before = session.run(loss, {"x:0": X})
        session.run(v1.train.GradientDescentOptimizer(0.01).minimize(loss), {"x:0": X})
        assert session.run(loss, {"x:0": X}) < before


def test_the_benchmark_counts_parameters_and_multiply_accumulates(prefix, tmp_path):
    figures = convert(prefix, tmp_path, benchmark={"runs": 5}).manifest["benchmark"]
    assert figures["parameters"] == 2 * 81 + 4 * 3
    assert figures["macs"] == 2 * 81 * 6 * 6
    assert 0 < figures["median_ms"] <= figures["p95_ms"]
    assert figures["file_sizes"]["frozen_model.pb"] > 2 * 81 * 4


@pytest.mark.parametrize(
    ("feeds", "message"),
    [
        ({"xx": X}, "no input xx:0.*x:0"),
        ({}, "No value was given for x:0"),
        ({"x": X[0]}, r"takes the shape \[-1, 6, 6, 3\]"),
    ],
)
def test_load_refuses_wrong_feeds(prefix, tmp_path, feeds, message):
    with pytest.raises(tfzoo.TfzooError, match=message):
        tfzoo.load(convert(prefix, tmp_path))(feeds)


def test_load_refuses_a_folder_that_is_no_result(tmp_path):
    with pytest.raises(tfzoo.TfzooError, match="holds no tfzoo result"):
        tfzoo.load(tmp_path)


def test_a_large_constant_is_streamed_into_a_graph_that_tensorflow_reads(tmp_path):
    def wide():
        weights = tf.reshape(tf.range(X.size * 2**14, dtype=tf.float32) % 7, [X.size, -1])
        return tf.reshape(image(X.shape), [1, -1]) @ v1.Variable(weights, name="wide")

    result = convert(save(tmp_path / "source", wide), tmp_path)
    graph_def = v1.GraphDef.FromString((result.folder / "frozen_model.pb").read_bytes())
    with tf.Graph().as_default(), v1.Session() as session:
        tf.import_graph_def(graph_def, name="")
        actual = session.run("y:0", {"x:0": X})

    assert len(graph_def.node[0].attr["value"].tensor.tensor_content) > 2**24
    np.testing.assert_allclose(actual, run(wide), atol=1e-3)


@pytest.mark.parametrize("target", ["frozen_pb", "saved_model"])
def test_a_heavy_model_runs_on_weights_outside_its_graph(tmp_path, monkeypatch, target):
    monkeypatch.setattr("tfzoo_runtime.tf._HEAVY_MODEL_BYTES", 2**19)
    kernel, table = np.random.default_rng(0).normal(size=(2, X.size, 2**10)).astype(np.float32)

    def build():
        tf.constant(table, name="table")
        return tf.reshape(image(X.shape), [1, -1]) @ v1.Variable(kernel, name="wide")

    result = convert(save(tmp_path / "source", build), tmp_path, target, outputs=["y", "table"])
    made = tfzoo.load(result)(X)
    np.testing.assert_allclose(made["y:0"], X.reshape(1, -1) @ kernel, atol=1e-3)
    np.testing.assert_array_equal(made["table:0"], table)
    if target == "saved_model":
        assert (result.folder / "saved_model.pb").stat().st_size < kernel.nbytes
