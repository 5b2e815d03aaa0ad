"""Exact rewrites that keep a device part's work on the hardware engine.

They edit the part once it is cut out, so the host's layers and every count of MACs are the
source's, and a layer can go back to its plain form if the compiler fails on the new one.
"""

from collections.abc import Callable
from typing import NamedTuple

from tfzoo.graph.openvino import Model
from tfzoo.lowering.myriad.engine import columns, convolutions, layout, slopes
from tfzoo.lowering.myriad.engine.edits import Editor


class Rewrite(NamedTuple):
    fix: str
    edit: Callable[[Model, Editor], None]


_LAYOUT = "myriad_layout"
DETAILS = {
    _LAYOUT: "Laid out so that fewer reshapes and transposes lie between the convolutions.",
    "myriad_engine_transposed": "Written as a convolution and depth to space, for the engine.",
    "myriad_engine_convolution": "Written in a size and a stride that the hardware engine takes.",
    "myriad_engine_slope": "The slope stays in float32, so that the hardware engine can take it.",
}
_REWRITES = (
    Rewrite(_LAYOUT, columns.turn_into_rows),
    Rewrite(_LAYOUT, layout.settle),
    Rewrite(_LAYOUT, layout.merge_moves),
    Rewrite("myriad_engine_slope", slopes.keep_in_float32),
    Rewrite("myriad_engine_transposed", convolutions.rewrite_transposed),
    Rewrite("myriad_engine_convolution", convolutions.rewrite_plain),
    Rewrite(_LAYOUT, layout.merge_moves),
)


def rewrite(model: Model, editor: Editor) -> None:
    """The outputs keep their names."""
    names = {r: r.input_value(0).get_node().get_friendly_name() for r in model.get_results()}
    tensors = {result: result.input_value(0).get_names() for result in names}
    for editor.fix, edit in _REWRITES:
        edit(model, editor)
    if editor.edited:
        for node in model.get_ordered_ops():
            for value in node.outputs():
                value.get_tensor().set_names(set())
        for result, name in names.items():
            result.input_value(0).get_node().set_friendly_name(name)
            result.input_value(0).get_tensor().set_names(tensors[result])
        model.validate_nodes_and_infer_types()
