"""Slices whose bounds are int64, as in graphs that were converted from ONNX."""

import numpy as np

from tfzoo.graph import Node
from tfzoo.graph.terms import Term
from tfzoo.lowering.rules import rule


@rule("Slice", on=("tflite",))
def _by_int32(node: Node, x: Term, begin: Term, size: Term) -> list[Term] | None:
    """The converter narrows only constant bounds, and the runtime then refuses the mixture."""
    if begin.dtype != np.int64:
        return None
    return [x.op("Slice", begin.cast(np.int32), size.cast(np.int32))]
