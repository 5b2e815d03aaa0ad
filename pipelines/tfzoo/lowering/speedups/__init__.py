"""Exact rewrites that the converters miss, and that make a result run faster."""

from collections.abc import Callable
from typing import NamedTuple

from tfzoo.graph import Node
from tfzoo.lowering.draft import Lowered
from tfzoo.lowering.options import PrecisionOptions
from tfzoo.lowering.rules import Backend
from tfzoo.lowering.speedups import dense, formulas, siblings, unread, upsampling
from tfzoo.lowering.speedups.editor import Editor
from tfzoo.passes.base import Pass, Phase, Report


class Speedup(NamedTuple):
    """One rewrite, and the back ends in whose runtimes it measured faster."""

    name: str
    rewrite: Callable[[Editor, Node], bool]  # tells whether it applied at this node
    on: tuple[Backend, ...]
    detail: str


_ALL: tuple[Backend, ...] = ("openvino", "onnx", "tflite")
_FUSING: tuple[Backend, ...] = ("openvino", "onnx")
_FUSED = "Written in the form that the runtime fuses into one op."
_RESIZED = "Computed before the upsampling, on fewer pixels."
_MERGED = "Layers that read one tensor became one."
_UNREAD = "Positions and channels that nothing reads are no longer computed."
SPEEDUPS = (
    Speedup("fused_forms", dense.keep_axes, _ALL, _FUSED),
    Speedup("fused_forms", formulas.layer_norm, _FUSING, _FUSED),
    Speedup("fused_forms", formulas.gelu, _FUSING, _FUSED),
    Speedup("fused_forms", upsampling.repeats_as_resize, _ALL, _FUSED),
    Speedup("before_upsampling", upsampling.convolve_first, _ALL, _RESIZED),
    Speedup("before_upsampling", upsampling.fold_into_convolution, _ALL, _RESIZED),
    Speedup("merged_layers", siblings.merge_summed, _ALL, _MERGED),
    Speedup("unread_work", unread.skip_tokens, _ALL, _UNREAD),
    Speedup("unread_work", unread.skip_pixels, ("onnx", "tflite"), _UNREAD),  # OpenVINO does it
    Speedup("unread_work", unread.skip_channels, _ALL, _UNREAD),
    Speedup("merged_layers", siblings.merge_side_by_side, _ALL, _MERGED),
)


def apply(backend: Backend) -> Pass:
    """Returns the pass that makes the rewrites from which this back end gains."""

    def rewrite(draft: Lowered, report: Report) -> None:
        # A quantiser gives each of the source's layers a range of its own, and ranks them by name.
        # A detector that is still whole must keep the structure by which it is read.
        is_whole_detector = draft.frozen.detector and not draft.detector
        if PrecisionOptions.of(draft.config.target).is_int8 or is_whole_detector or draft.model:
            return
        editor = Editor(draft)
        done: dict[tuple[str, str], list[Node]] = {}
        for each in (each for each in SPEEDUPS if backend in each.on):
            nodes = [node for node in editor.nodes() if each.rewrite(editor, node)]
            done.setdefault((each.name, each.detail), []).extend(nodes)
        for (name, detail), nodes in done.items():
            report.fixed(nodes, detail, name=name)

    return Pass("speedups", Phase.LOWERING, True, rewrite)
