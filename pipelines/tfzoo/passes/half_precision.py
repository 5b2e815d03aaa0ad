"""Widen a float16 or mixed-precision graph to float32, which CPUs compute well."""

from dataclasses import replace

import numpy as np

from tfzoo.graph import DType, Node
from tfzoo.passes.work import Work

_HALF, _SINGLE = DType("float16"), DType("float32")


def apply(work: Work) -> None:
    widened = [node for node in work.graph if _widen(node)]
    for node in widened:
        if node.op == "Const":
            work.graph.become_constant(node, node.value.astype(np.float32, copy=False))
        elif node.op == "Cast" and node.attr("SrcT") == node.attr("DstT"):
            work.graph.become(node, "Identity", node.inputs, T=_SINGLE)
    work.inputs = [replace(i, dtype="float32") if i.dtype == _HALF else i for i in work.inputs]
    work.report("float16_to_float32", widened, True, "computed in float32, inputs and outputs too")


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
