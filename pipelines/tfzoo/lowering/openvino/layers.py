"""Passes that replace single layers of an OpenVINO model."""

from collections.abc import Mapping

from tfzoo.graph.openvino import Rule, rewrite
from tfzoo.lowering.draft import GraphDraft
from tfzoo.passes.base import Pass, Phase, Report


def layer_pass(name: str, rules: Mapping[str, Rule], detail: str = "") -> Pass:
    """Returns the exact pass that applies each op's rule, also inside loops and branches.

    With a `detail`, the manifest lists the layers that it replaced.
    """

    def apply(draft: GraphDraft, report: Report) -> None:
        replaced = rewrite(draft.model, rules)
        report.fixed(replaced if detail else (), detail)

    return Pass(name, Phase.LOWERING, True, apply)
