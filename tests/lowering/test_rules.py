"""A rule is one function, which the runner applies and checks like any pass."""

import numpy as np
import pytest

from tests.support.ops import Example, uniform
from tests.support.twins import tf, v1
from tfzoo.graph.provenance import source_tensors
from tfzoo.lowering import rules
from tfzoo.passes.conversion import BrokenGraph
from tfzoo.tf import run_graph


@pytest.fixture
def rule(monkeypatch):
    """The decorator, for rules that last only for the test."""
    rules.rules_for("onnx")  # the real ones must register elsewhere
    monkeypatch.setattr(rules, "_RULES", [])
    monkeypatch.setenv("TFZOO_DEBUG", "1")
    return rules.rule


def in_a_branch_in_a_loop(x):
    def body(count, x):
        return count + 1, v1.cond(count < 1, lambda: tf.square(x), lambda: tf.square(x - 1))

    return v1.while_loop(lambda count, x: count < 3, body, (0, tf.square(x)))[1]


def lowered(example, backend="onnx"):
    lowering = example.lowered(rules.decompose(backend))
    graph = lowering.draft.graph
    example.assert_gives(run_graph(graph, example.outputs, example.feeds).values())
    return graph, {fix.name: fix.nodes for fix in lowering.journal.fixes}


def test_a_rule_reaches_into_loops_and_branches_on_its_own_back_ends(rule):
    rule("Square", on=("onnx",), fix="powers")(lambda node, x: [x.pair("Pow", 2)])
    example = Example(in_a_branch_in_a_loop, uniform(4))
    squares = {node.name for node in example.graph.of_op("Square")}

    graph, fixes = lowered(example)
    assert set(fixes["powers"]) == squares and len(squares) == 3
    assert {source_tensors(n.out())[0] for n in graph.of_op("Pow")} == {f"{n}:0" for n in squares}
    assert not lowered(example, "tflite")[1]


def test_what_a_rule_adds_goes_through_the_other_rules_but_not_round_in_circles(rule):
    rule("Pow")(lambda node, x, power: [x.op("Abs").op("Square")])
    rule("Square")(lambda node, x: [x.pair("Pow", 2)])
    graph, _ = lowered(Example(tf.square, uniform(4)))
    assert [len(graph.of_op(op)) for op in ("Pow", "Abs", "Square")] == [0, 1, 1]


def test_a_rule_may_decline_by_an_inputs_shape(rule):
    rule("Square")(lambda node, x: [x * x] if x.static_shape == [4] else None)
    assert lowered(Example(tf.square, uniform(4)))[1] == {"plain_ops": ["Square"]}
    assert not lowered(Example(tf.square, uniform(4), open_sizes=True))[1]


def test_debugging_names_the_pass_that_breaks_the_graph(rule):
    rule("Square")(lambda node, x: [x * x.cast(np.int32)])
    with pytest.raises(BrokenGraph, match="plain_ops"):
        lowered(Example(tf.square, uniform(4)))
