"""A graph runs through TensorFlow's library as it does through its Python package."""

import subprocess
import sys

import numpy as np
import pytest

from tfzoo.graph.serialise import from_graph_def
from tfzoo.graph.shapes import infer_shapes
from tfzoo.sources.checkpoint.protos import GraphDef
from tfzoo.tf import NeverEnds, Session, tf
from tfzoo_runtime.errors import TensorFlowError

v1 = tf.compat.v1
WITHOUT_THE_PACKAGE = """
import sys
from tfzoo.graph import Graph
from tfzoo.tf import run_graph
graph = Graph(1, {})
negated = graph.add("Neg", "y", [graph.constant("x", 2, "float32")])
print(run_graph(graph, [str(negated)], {})[str(negated)], "tensorflow" in sys.modules)
"""


def graph_of(build):
    with tf.Graph().as_default() as graph:
        build()
    return from_graph_def(GraphDef.FromString(graph.as_graph_def().SerializeToString()))


@pytest.mark.parametrize("shape", [(), (0, 3), (2, 3)])
@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "complex128", "uint64", "bool"])
def test_values_keep_their_dtype_and_shape(dtype, shape):
    session = Session(graph_of(lambda: tf.identity(v1.placeholder(dtype, name="x"), "y")))
    given = np.arange(np.prod(shape)).reshape(shape).T
    for value in session.run(["y:0", "x:0", "y:0"], {"x:0": given}).values():
        assert (value.dtype.name, value.shape) == (dtype, given.shape)
        np.testing.assert_array_equal(value, given.astype(value.dtype))


def test_strings_of_any_length_and_content_pass():
    session = Session(graph_of(lambda: tf.add(v1.placeholder(tf.string, name="x"), "!", "y")))
    texts = np.array([[b"", b"a\0b"], ["é", b"\xff" * 1000]], object)
    expected = [[b"!", b"a\0b!"], ["é!".encode(), b"\xff" * 1000 + b"!"]]
    assert session.run(["y:0"], {"x:0": texts})["y:0"].tolist() == expected


def test_shared_weights_are_never_overwritten():
    weights = np.random.default_rng(0).normal(size=(256, 256)).astype(np.float32)
    session = Session(graph_of(lambda: tf.negative(tf.constant(weights), "y")))
    for _ in range(2):
        np.testing.assert_array_equal(session.run(["y:0"], {})["y:0"], -weights)


@pytest.mark.parametrize(
    ("fetch", "value", "message", "node"),
    [
        ("y:0", np.zeros((1, 5)), "run the graph at y: Input to reshape", "y"),
        ("y:0", np.zeros(4), r"x:0 has the shape \[1, -1\]", ""),
        ("y:0", [["text"]], "x:0 takes float32", ""),
        ("y:1", np.zeros((1, 4)), "no tensor y:1", ""),
    ],
)
def test_a_failed_run_names_its_cause(fetch, value, message, node):
    graph = graph_of(lambda: tf.reshape(v1.placeholder(tf.float32, [1, None], "x"), [2, 2], "y"))
    with pytest.raises(TensorFlowError, match=message) as raised:
        Session(graph).run([fetch], {"x:0": value})
    assert raised.value.node == node


def test_an_endless_loop_is_stopped():
    def build():
        (x,) = tf.while_loop(
            lambda x: x > 0, lambda x: [x * 1], [v1.placeholder(tf.float32, [], "x")]
        )
        tf.identity(x, "y")

    with pytest.raises(NeverEnds):
        Session(graph_of(build)).run(["y:0"], {"x:0": 1}, seconds=0.05)


def test_shapes_are_inferred_for_every_port():
    def build():
        tf.split(v1.placeholder(tf.float32, [None, 6], "x"), [2, 4], axis=1, name="y")
        v1.placeholder(tf.float32, name="any")

    shapes = infer_shapes(graph_of(build))
    assert [shapes[name] for name in ("y:0", "y:1", "any:0")] == [[-1, 2], [-1, 4], None]


def test_running_a_graph_needs_no_python_package():
    printed = subprocess.check_output([sys.executable, "-c", WITHOUT_THE_PACKAGE], text=True)
    assert printed.split() == ["-2.0", "False"]
