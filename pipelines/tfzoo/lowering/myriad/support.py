"""What a Myriad X can run, as far as is known before compiling."""

from tfzoo.graph.openvino import (
    CONVOLUTIONS,
    Node,
    constant_input,
    is_constant,
    is_float,
    is_static,
    kind,
    opset,
    size,
    wants_host,
)
from tfzoo.lowering.myriad.old_opsets import DEVICE_OPSET
from tfzoo_runtime.ov import ov

LONGEST_KERNEL = 15  # that the hardware engine takes
TRANSPOSED = {"ConvolutionBackpropData", "GroupConvolutionBackpropData"}
POOLS = {"AvgPool", "MaxPool"}
REDUCTIONS = {"ReduceMax", "ReduceMean", "ReduceMin", "ReduceSum"}
ACTIVATIONS = {
    *("Clamp", "Elu", "Gelu", "HSigmoid", "HSwish", "Mish"),
    *("PRelu", "Relu", "Sigmoid", "SoftPlus", "Swish", "Tanh"),
}
UNARY = {"Ceiling", "Erf", "Exp", "Floor", "Log", "Negative", "Round", "Sqrt"}
ARITHMETIC = {"Add", "Divide", "Maximum", "Minimum", "Multiply", "Subtract"}
COMPARISONS = {"Equal", "Greater", "GreaterEqual", "Less", "LessEqual", "NotEqual"}
# These pick some boxes out of many.
SELECTIONS = {"DetectionOutput", "Proposal"}
# These only move the values of their first input.
MOVES = {
    *("BatchToSpace", "Broadcast", "DepthToSpace", "Gather", "Reshape", "SpaceToBatch"),
    *("SpaceToDepth", "Split", "StridedSlice", "Tile", "Transpose", "VariadicSplit"),
}
# Every input after the first must be a constant.
_ONE_OPERAND = {
    *CONVOLUTIONS | POOLS | REDUCTIONS | ACTIVATIONS | UNARY | MOVES,
    *("Convert", "Interpolate", "LogSoftmax", "Pad", "Power", "Softmax"),
}
_MANY_OPERANDS = {
    *ARITHMETIC | COMPARISONS | SELECTIONS,
    *("Concat", "MatMul", "ROIPooling", "Select"),
}


def objection(node: Node) -> str | None:
    """Returns why the node must run on the host, or None if the device may take it."""
    op = kind(node)
    if wants_host(node):
        return "it prepares the image, or decodes, selects or crops boxes"
    if op not in _ONE_OPERAND and op not in _MANY_OPERANDS:
        return "the device has no such layer"
    if not is_static(node):
        return "its shape is not static"
    if op in _ONE_OPERAND and not all(map(is_constant, node.input_values()[1:])):
        return "its weights or arguments are not constant"
    if opset(node) > DEVICE_OPSET:
        return "this form of the layer is newer than the device's compiler"
    if not _computes_in_floats(node):
        return "it does not compute in floating point"
    if not all(map(size, (*node.input_values(), *node.outputs()))):
        return "it has an empty tensor"
    if op == "Power" and constant_input(node, 1).size != 1:
        return "its exponent is not a single number"
    if op == "StridedSlice" and node.get_input_size() > 3 and constant_input(node, 3).min() < 0:
        return "it reverses an axis"
    return None


def _computes_in_floats(node: Node) -> bool:
    if kind(node) in COMPARISONS:
        return is_float(node.input_value(0))
    if kind(node) in ("Reshape", "Transpose") and node.get_element_type() == ov.Type.boolean:
        return True  # between a comparison and its Select
    if kind(node) == "Convert" and node.get_input_element_type(0) != ov.Type.u8:
        return False
    return is_float(node.output(0))
