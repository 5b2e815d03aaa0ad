"""Only what the static sizes decide is computed ahead."""

import numpy as np

from tfzoo.graph import Graph, static_shapes
from tfzoo.graph.builder import Builder


def measured():
    graph = Graph()
    add, x = Builder(graph, "scope"), graph.add("Placeholder", "x", dtype=np.float32)
    return graph, add, add("Shape", x)


def test_a_static_size_beside_an_open_one_is_folded():
    graph, add, shape = measured()
    batch, doubled = add.gather(shape, 0), add("Mul", add.gather(shape, 1), 2)
    assert static_shapes.fold(graph, graph, {"x:0": [-1, 3]})
    assert (shape.op, batch.op, doubled.node.value) == ("Shape", "GatherV2", 6)
    assert not static_shapes.fold(graph, graph, {"x:0": [-1, 3]})


def test_a_large_result_is_left_to_run_time():
    graph, add, shape = measured()
    filled = add("Fill", shape, 0.0)
    static_shapes.fold(graph, graph, {"x:0": [1024, 1024]})
    assert (shape.node.value.tolist(), filled.op) == ([1024, 1024], "Fill")
