"""Widens a float16 or mixed-precision graph to float32, which CPUs compute well."""

from dataclasses import replace

import numpy as np

from tfzoo.graph import DType, Node
from tfzoo.passes.base import Pass, Phase, Report
from tfzoo.passes.draft import Draft

_HALF, _SINGLE = DType("float16"), DType("float32")


@Pass.define("float16_to_float32", Phase.FREEZING, exact=False)
def widen(draft: Draft, report: Report) -> Draft:
    widened = [node for node in draft.graph if _widen(node)]
    for node in widened:
        if node.op == "Const":
            draft.graph.become_constant(node, node.value.astype(np.float32, copy=False))
        elif node.op == "Cast" and node.attr("SrcT") == node.attr("DstT"):
            draft.graph.become(node, "Identity", node.inputs, T=_SINGLE)
    inputs = [replace(i, dtype="float32") if i.dtype == _HALF else i for i in draft.inputs]
    report.fixed(widened, "computed in float32, inputs and outputs too")
    return replace(draft, inputs=inputs)


def _widen(node: Node) -> bool:
    found = False
    for name, attr in list(node.attrs.items()):
        if attr.type and node.attr(name) == _HALF:
            node.set(**{name: _SINGLE})
            found = True
        elif attr.list.type and _HALF in node.attr(name):
            node.set(**{name: [_SINGLE if dtype == _HALF else dtype for dtype in node.attr(name)]})
            found = True
    return found
