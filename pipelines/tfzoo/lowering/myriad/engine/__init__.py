"""Exact rewrites that keep a device part's work on the hardware engine.

They edit the part once it is cut out, so the host's layers and every count of MACs are the
source's, and a layer can go back to its plain form if the compiler fails on the new one.
"""

from tfzoo.graph.openvino import Model
from tfzoo.lowering.myriad.engine import averages, columns, convolutions, layout, slopes
from tfzoo.lowering.myriad.engine.edits import Editor

LAYOUT, SLOPE = "myriad_layout", "myriad_engine_slope"
TRANSPOSED, CONVOLUTION = "myriad_engine_transposed", "myriad_engine_convolution"
DETAILS = {
    LAYOUT: "Laid out so that fewer reshapes and transposes lie between the convolutions.",
    SLOPE: "The blob is compiled with the slope in float32, so that the engine can take it.",
    TRANSPOSED: "Written as a convolution and depth to space, for the hardware engine.",
    CONVOLUTION: "Written as a convolution that the hardware engine takes.",
}
_EDITS = (
    (LAYOUT, columns.turn_into_rows),
    (LAYOUT, layout.settle),
    (LAYOUT, layout.merge_moves),
    (SLOPE, slopes.keep_in_float32),
    (TRANSPOSED, convolutions.rewrite_transposed),
    (CONVOLUTION, convolutions.rewrite_plain),
    (CONVOLUTION, averages.rewrite),
    (LAYOUT, layout.merge_moves),
)


def rewrite(model: Model, editor: Editor) -> None:
    """The outputs keep their names."""
    names = {r: r.input_value(0).get_node().get_friendly_name() for r in model.get_results()}
    tensors = {result: result.input_value(0).get_names() for result in names}
    for fix, edit in _EDITS:
        editor.fix = fix
        edit(model, editor)
    if editor.edited:
        for node in model.get_ordered_ops():
            for value in node.outputs():
                value.get_tensor().set_names(set())
        for result, name in names.items():
            result.input_value(0).get_node().set_friendly_name(name)
            result.input_value(0).get_tensor().set_names(tensors[result])
        model.validate_nodes_and_infer_types()
