"""TensorArrays and TensorLists that hold nothing."""

import math

from tfzoo.graph import Node
from tfzoo.graph.terms import Term
from tfzoo.lowering.rules import rule


@rule("TensorListStack", "TensorArrayGatherV3", on=("openvino",))
def _with_element_shape(node: Node, array: Term, *operands: Term) -> list[Term] | None:
    """OpenVINO learns an element's shape from the first write, which an empty stack never had."""
    if node.op == "TensorListStack":
        is_counted, sizes = node.attr("num_elements", -1) > 0, operands[0].value
        element = sizes.tolist() if sizes is not None and sizes.ndim else None
    else:
        is_counted, element = operands[0].value is not None, node.attr("element_shape")
    if is_counted or element is None or any(size <= 0 for size in element):
        return None
    rows = array.op(node.op, *operands, **node.attrs)
    # With -1 for the count, the optimiser would drop the Reshape as one that changes nothing.
    return [rows.reshape(rows.op("Size").pair("Div", math.prod(element)), *element)]
