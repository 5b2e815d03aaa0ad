"""Multiplies once where two constants follow each other, as in a PReLU written by hand."""

from tfzoo.graph import op_kinds
from tfzoo.graph.builder import Builder
from tfzoo.graph.match import Op, matches_at
from tfzoo.lowering.draft import GraphDraft
from tfzoo.passes.base import Pass, Phase, Report

_TWO_FACTORS = Op("Mul", Op("Mul", "x", "first", name="inner"), "second")


@Pass.define("merged_factors", Phase.LOWERING, exact=True)
def merge(draft: GraphDraft, report: Report) -> None:
    graph, merged = draft.graph, []
    conditional = graph.descendants(graph.of_op(op_kinds.CONTROL_FLOW))
    for node in graph.of_op("Mul"):
        if node in conditional or node.out().dtype != "float32":
            continue
        for found in matches_at(node, _TWO_FACTORS):
            factors = [found[name] for name in ("first", "second")]
            is_only_reader = len(graph.consumers(found["inner"].node)) == 1
            if is_only_reader and all(factor.op == "Const" for factor in factors):
                first, second = (factor.node.value for factor in factors)
                if 1 in (first.size, second.size):
                    product = Builder(graph, node.name).tensor(first * second)
                    graph.become(node, "Mul", [found["x"], product], **node.attrs)
                    merged.append(node.name)
                    break
    report.fixed(merged, "Two constant factors became one.")
