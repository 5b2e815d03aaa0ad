"""Lets the engine compute a leaky ReLU.

The compiler merges one into its convolution only where 1 / slope is whole (its pass
`mergeHwStages`). Rounded to FP16, not even 0.1 or 0.2 is, so a blob is compiled from such a
slope in float32.
"""

import numpy as np

from tfzoo.graph.openvino import CONVOLUTIONS, Model, Node, constant_input, floats, kind
from tfzoo.lowering.myriad.engine.edits import Editor
from tfzoo.lowering.myriad.extract import rounded
from tfzoo.lowering.myriad.faults import weighted_layer_before


def whole_inverse(activation: Node) -> int | None:
    """Returns 1 / slope, where the engine can take that and FP16 would spoil it."""
    slopes = constant_input(activation, 1)
    if slopes.size != 1 or not 0 < slopes.item() < 1 or slopes == rounded(slopes):
        return None
    inverse = (np.float32(1) / slopes).item()
    return int(inverse) if inverse.is_integer() else None


def keep_in_float32(model: Model, editor: Editor) -> None:
    def edit(node: Node) -> None:
        if whole_inverse(node) and kind(weighted_layer_before(node)) in CONVOLUTIONS:
            own = floats(constant_input(node, 1)).output(0)
            node.input(1).replace_source_output(own)
            editor.in_float32.add(own)
            editor.record(node)

    editor.visit(model, ("PRelu",), edit)
