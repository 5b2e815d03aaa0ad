"""Widens a float16, bfloat16 or mixed-precision graph to float32, which CPUs compute well."""

from dataclasses import replace

import numpy as np

from tfzoo.graph import DType
from tfzoo.passes.base import Pass, Phase, Report
from tfzoo.passes.draft import Draft

_SINGLE = DType("float32")
_WIDER = {DType("float16"): _SINGLE, DType("bfloat16"): _SINGLE}


@Pass.define("float16_to_float32", Phase.FREEZING, exact=False)
def widen(draft: Draft, report: Report) -> Draft:
    widened = [node for node in draft.graph if node.retype(_WIDER)]
    for node in widened:
        if node.op == "Const":
            draft.graph.become_constant(node, node.value.astype(np.float32, copy=False))
        elif node.op == "Cast" and node.attr("SrcT") == node.attr("DstT"):
            draft.graph.become(node, "Identity", node.inputs, T=_SINGLE)
    inputs = [replace(i, dtype="float32") if i.dtype in _WIDER else i for i in draft.inputs]
    report.fixed(widened, "computed in float32, inputs and outputs too")
    return replace(draft, inputs=inputs)
