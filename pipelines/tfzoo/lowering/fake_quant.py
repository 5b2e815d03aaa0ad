"""Leaves of a quantisation-aware graph's FakeQuant ops only those that converters read right."""

import numpy as np

from tfzoo.graph import Node
from tfzoo.graph.builder import Builder
from tfzoo.graph.fake_quant import FAKE_QUANTS, Levels, levels_of
from tfzoo.graph.interpreter import evaluate
from tfzoo.graph.terms import Term
from tfzoo.lowering.draft import GraphDraft, Lowered
from tfzoo.lowering.options import PrecisionOptions
from tfzoo.passes.base import Pass, Phase, Report


@Pass.define("learnt_ranges", Phase.LOWERING, exact=True)
def simplify(draft: GraphDraft, report: Report) -> None:
    """Rounds the weights ahead, and decomposes all but the plain 8-bit rounding of a tensor."""
    graph, done = draft.graph, []
    for node in graph.of_op(FAKE_QUANTS):
        if (levels := levels_of(node)) is None:
            continue
        if (weights := evaluate(node.inputs[0])) is not None:
            graph.become_constant(node, np.asarray(levels.round(weights), np.float32))
        elif _is_plain(node, levels):
            limits = {"min": float(levels.low), "max": float(levels.high)}
            graph.become(
                node, FAKE_QUANTS[0], node.inputs[:1], num_bits=8, narrow_range=False, **limits
            )
        else:
            data = Term(Builder(graph, node.name), node.inputs[0])
            graph.become_identity(node, levels.round(data).tensor)
        done.append(node.name)
    report.fixed(done, "Weights are rounded ahead, and ranges are constants.")


@Pass.define("learnt_ranges", Phase.ADAPTING, exact=True)
def simplify_for_int8(draft: Lowered, report: Report) -> None:
    """Gives the layers the constant weights that a quantiser needs."""
    if PrecisionOptions.of(draft.config.target).is_int8:
        simplify.rewrite(draft, report)


def _is_plain(node: Node, levels: Levels) -> bool:
    has_256_levels = node.attr("num_bits", 8) == 8 and not node.attr("narrow_range", False)
    return has_256_levels and levels.step.ndim == 0 and bool(levels.step > 0)
