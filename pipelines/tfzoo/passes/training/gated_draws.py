"""Splits a choice by a Bernoulli draw and a condition, as where word dropout spares the padding.

`where(draw and allowed, a, b)` becomes `where(draw, where(allowed, a, b), b)`. The draw then
chooses alone, which is the form that the other passes read.
"""

from tfzoo.graph import Node, op_kinds
from tfzoo.graph.match import Op, matches
from tfzoo.graph.shapes import recorded_shape
from tfzoo.graph.signal import reached_by_value
from tfzoo.passes.base import Pass, Phase, Report
from tfzoo.passes.draft import Draft

_BOTH = Op("LogicalAnd", "first", "second")


@Pass.define("gated_coins", Phase.INFERENCE, exact=True)
def split(draft: Draft, report: Report) -> None:
    graph, path = draft.graph, draft.path()
    draws = [node for node in path if node.op in op_kinds.RANDOM]
    random = reached_by_value(draws, set(path))
    computed = reached_by_value((n for n in path if n.op in op_kinds.LAYERS), set(path))
    done: list[Node] = []
    for node in (node for node in path if node.op in op_kinds.SELECTS):
        for found in matches(node.inputs[0], _BOTH):
            draw, allowed = sorted(found.values(), key=lambda tensor: tensor.node not in random)
            shapes = [recorded_shape(tensor) for tensor in (node.inputs[0], draw, allowed)]
            if draw.node not in random or draw.node in computed or allowed.node in random:
                continue
            if shapes[0] is not None and shapes[0] == shapes[1] == shapes[2]:
                _, changed, plain = node.inputs
                name = f"{node.name}/allowed"
                inner = graph.add(node.op, name, [allowed, changed, plain], T=plain.dtype)
                graph.become(node, node.op, [draw, inner, plain], T=plain.dtype)
                done.append(node)
    report.fixed(done, "split into a choice by the draw, and one by the data")
