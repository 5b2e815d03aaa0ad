"""An op's type attributes follow from its inputs, however it is added."""

import numpy as np

from tfzoo.graph import Graph
from tfzoo.graph.builder import Builder
from tfzoo.graph.validation import first_flaw


def attributes(tensor):
    return {name: tensor.node.attr(name) for name in tensor.node.attrs}


def test_each_attribute_comes_from_its_own_operand():
    add = Builder(Graph(), "scope")
    table, places = add.tensor([1.0, 2.0]), add.constant(np.int64([1]))
    assert attributes(add("GatherV2", table, places, 0)) == {
        "Tparams": "float32",
        "Tindices": "int64",
        "Taxis": "int32",
    }
    assert attributes(add("SelectV2", [True], places, places)) == {"T": "int64"}
    assert attributes(add("IdentityN", table, places)) == {"T": ["float32", "int64"]}
    assert first_flaw(add.graph) is None


def test_lists_of_operands_are_counted():
    add = Builder(Graph(), "scope")
    joined = add("ConcatV2", [1.0], [2.0], [3.0], 0)
    assert attributes(joined) == {"N": 3, "T": "float32", "Tidx": "int32"}
    assert attributes(add("DynamicStitch", [0], [1], [5.0], [6.0])) == {"N": 2, "T": "float32"}


def test_a_node_that_becomes_another_op_keeps_what_only_it_knew_of_its_input():
    graph = Graph()
    custom = graph.add("SomeCustomOp", "custom")
    node = graph.add("Neg", "negated", [custom], T=np.float64).node
    graph.become(node, "Abs", [custom])
    assert node.attr("T") == "float64"
