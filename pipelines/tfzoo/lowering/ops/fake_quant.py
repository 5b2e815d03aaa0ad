"""Fake quantisation, which rounds a tensor as an integer device would."""

from tfzoo.graph import Node
from tfzoo.graph.fake_quant import FAKE_QUANTS, levels_of
from tfzoo.graph.terms import Term
from tfzoo.lowering.rules import rule

_DETAIL = "Decomposed, or OpenVINO takes other levels."


@rule(*FAKE_QUANTS, on=("openvino",), fix="openvino_fake_quant", detail=_DETAIL)
def _round(node: Node, x: Term, *limits: Term) -> list[Term] | None:
    """The frontend puts the levels of a narrow range elsewhere, and knows no range per channel."""
    is_misread = node.attr("narrow_range") or node.op.endswith("PerChannel")
    return [levels.round(x)] if is_misread and (levels := levels_of(node)) else None
