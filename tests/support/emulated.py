"""A small network, and its conversion to a blob."""

import tfzoo
from scripts.samples.tf1 import legacy_graph
from tests.support.graphs import conv
from tfzoo.tf import tf

SHAPE = [1, 12, 14, 3]


def padded_average(x):
    return conv(tf.tanh(tf.nn.avg_pool2d(conv(x) + 1, 3, 1, "SAME")), seed=1)


def convert(build, folder, *overrides):
    if not (folder / "graph.pb").exists():
        with legacy_graph() as graph:
            tf.identity(build(tf.compat.v1.placeholder(tf.float32, SHAPE, "x")), "y")
        (folder / "graph.pb").write_bytes(graph.as_graph_def().SerializeToString())
    settings = ["target=ir_myriad", "model.outputs=[y]", "benchmark.enabled=false", *overrides]
    places = {"out": folder / "out", "cache": folder / "cache"}
    return tfzoo.convert(settings, checkpoint=folder / "graph.pb", **places)
