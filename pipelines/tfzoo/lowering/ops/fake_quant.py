"""Fake quantisation, which rounds a tensor as an integer device would."""

import numpy as np

from tfzoo.graph import Node
from tfzoo.graph.fake_quant import FAKE_QUANTS, levels_of
from tfzoo.graph.terms import Term
from tfzoo.lowering.rules import rule

_DETAIL = "Given the levels of TensorFlow, or OpenVINO takes others."


@rule(*FAKE_QUANTS, on=("openvino",), fix="openvino_fake_quant", detail=_DETAIL)
def _round(node: Node, x: Term, *limits: Term) -> list[Term] | None:
    """The frontend puts the levels of a narrow range elsewhere, and knows no range per channel."""
    is_misread = node.attr("narrow_range") or node.op.endswith("PerChannel")
    return [levels.round(x)] if is_misread and (levels := levels_of(node)) else None


@rule(*FAKE_QUANTS[:2], on=("openvino",), fix="openvino_fake_quant", detail=_DETAIL)
def _shift_range(node: Node, x: Term, *limits: Term) -> list[Term] | None:
    """Where zero lies halfway between two levels, the frontend may shift the range wrongly."""
    if (levels := levels_of(node)) is None or not levels.step > 0:
        return None
    given = limits[0].value if limits else node.attr("min", -6.0)
    if not np.isclose(abs(given - levels.low), levels.step / 2, rtol=1e-3, atol=0):
        return None
    shifted = {"min": float(levels.low), "max": float(levels.high)}
    return [x.op(FAKE_QUANTS[0], num_bits=node.attr("num_bits", 8), **shifted)]
