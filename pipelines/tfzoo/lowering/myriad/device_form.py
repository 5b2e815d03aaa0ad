"""Gives a device part the form in which it is saved and compiled."""

from collections.abc import Collection
from typing import TypeAlias

from tfzoo.graph.openvino import Model, Node, rewrite
from tfzoo.lowering.myriad import dense, engine, faults
from tfzoo.lowering.myriad.engine.edits import Editor
from tfzoo.lowering.myriad.extract import extract, name_uniquely, to_fp16
from tfzoo.lowering.myriad.partition import Part
from tfzoo.lowering.myriad.support import TRANSPOSED
from tfzoo.passes.base import Pass, Phase, Report

Fixes: TypeAlias = dict[str, list[str]]  # the layers' names, by the fix

_KEPT_RELU = "myriad_transposed_relu"
_DETAILS = engine.DETAILS | {
    _KEPT_RELU: "Written as a maximum, as the compiler drops a ReLU behind a transposed "
    "convolution."
}


def device_form(
    model: Model, part: Part, plain: Collection[Node], cmx_slices: int, for_blob: bool = True
) -> tuple[Model, Fixes]:
    """The `plain` layers are not rewritten for the hardware engine. The IR that a result holds is
    FP16 throughout, and only the one for a blob keeps some slopes in float32."""
    cut = extract(model, part)
    editor = Editor(cut, {node.get_friendly_name() for node in plain}, cmx_slices)
    # Only now are a split batch's size, and the scale of each constant, settled.
    rewrite(cut, {"MatMul": dense.as_convolution, "Add": faults.keep_tiny_addend})
    engine.rewrite(cut, editor)
    rewrite(cut, dict.fromkeys(TRANSPOSED, faults.without_dilation))
    kept = rewrite(cut, {"Relu": faults.keep_relu})
    name_uniquely(cut)
    to_fp16(cut, editor.in_float32 if for_blob else ())
    return cut, editor.edited | {_KEPT_RELU: kept}


def listing(parts: list[Fixes]) -> Pass:
    """Returns the pass that lists these parts' fixes in the manifest."""

    def record(_: object, report: Report) -> None:
        for fix, detail in _DETAILS.items():
            report.fixed([name for fixes in parts for name in fixes.get(fix, ())], detail, name=fix)

    return Pass("myriad_device_form", Phase.LOWERING, True, record)
