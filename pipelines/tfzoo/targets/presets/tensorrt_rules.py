"""What the ONNX importers of TensorRT 8.2 to 10 all take, by their source and table of ops."""

from collections.abc import Iterator, Mapping

import onnx
from onnx import TensorProto, helper, numpy_helper

from tfzoo.graph import op_kinds
from tfzoo.targets.onnx.compression import graphs_in
from tfzoo.targets.onnx.opsets import element_types, nodes_in

# Before 8.5, NonMaxSuppression is a plugin that pads its result and caps all classes together.
_OPS = op_kinds.named(
    """Abs Acos Acosh Add And ArgMax ArgMin Asin Asinh Atan Atanh AveragePool BatchNormalization
    Cast Ceil Celu Clip Concat Constant ConstantOfShape Conv ConvTranspose Cos Cosh CumSum
    DepthToSpace DequantizeLinear Div Dropout Einsum Elu Equal Erf Exp Expand EyeLike Flatten Floor
    Gather GatherElements GatherND Gemm GlobalAveragePool GlobalLpPool GlobalMaxPool Greater
    GreaterOrEqual GRU HardSigmoid Identity If InstanceNormalization IsNaN LeakyRelu Less
    LessOrEqual Log LogSoftmax Loop LpNormalization LpPool LRN LSTM MatMul Max MaxPool Mean Min Mul
    Neg Not Or Pad Pow PRelu QuantizeLinear RandomUniform RandomUniformLike Range Reciprocal
    ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd
    ReduceSum ReduceSumSquare Relu Reshape Resize ReverseSequence RNN Round Scan ScatterElements
    ScatterND Selu Shape Sigmoid Sign Sin Sinh Size Slice Softmax Softplus Softsign SpaceToDepth
    Split Sqrt Squeeze Sub Sum Tan Tanh ThresholdedRelu Tile TopK Transpose Unsqueeze Where"""
)
_INTEGERS = {TensorProto.INT32, TensorProto.INT64}
_FLOATS = {TensorProto.FLOAT, TensorProto.FLOAT16, TensorProto.DOUBLE}
_ROUNDINGS = ("QuantizeLinear", "DequantizeLinear")
_OF_FLOATS = op_kinds.named("ArgMax ArgMin Gemm MatMul Pow PRelu Resize Sqrt TopK")
_OF_NUMBERS = op_kinds.named("DepthToSpace Equal Gather GatherElements GatherND SpaceToDepth")
# By op, the inputs that must be constants.
_CONSTANTS = {
    "Conv": {1: "weights", 2: "bias"},
    "ConvTranspose": {1: "weights", 2: "bias"},
    "CumSum": {1: "axis"},
    "InstanceNormalization": {1: "scale", 2: "bias"},
    "ReduceSum": {1: "axes"},
    "Slice": {3: "axes"},
    "Squeeze": {1: "axes"},
    "TopK": {1: "K"},
    "Unsqueeze": {1: "axes"},
}
_MOST_K = 3840
_COORDINATES = (b"half_pixel", b"pytorch_half_pixel", b"asymmetric", b"align_corners")


def broken_rules(model: onnx.ModelProto) -> Iterator[tuple[onnx.NodeProto, str]]:
    """Yields each node that breaks a rule, with a clause that says which."""
    types = element_types(model)
    constants = {each.name: each for graph in graphs_in(model.graph) for each in graph.initializer}
    weights = set(constants)
    for node in nodes_in(model.graph):
        if node.op_type == "Constant":
            constants[node.output[0]] = node.attribute[0].t
            weights.update(node.output)
        elif node.op_type in (*_ROUNDINGS, "Transpose") and node.input[0] in weights:
            weights.update(node.output)
        if node.op_type not in _OPS or node.domain:
            yield node, f"has no usable op {node.op_type}"
        elif rule := _of_types(node, types) or _of_operands(node, constants, weights):
            yield node, rule


def _of_types(node: onnx.NodeProto, types: Mapping[str, int]) -> str | None:
    op, given = node.op_type, [types.get(name) for name in node.input]
    known = {*_FLOATS, *_INTEGERS, TensorProto.BOOL}
    for kind in (types[name] for name in (*node.input, *node.output) if name in types):
        if kind not in known and not (op in _ROUNDINGS and kind == TensorProto.INT8):
            return f"has no tensors of {TensorProto.DataType.Name(kind).lower()}"
    if op in _OF_FLOATS and given[0] in _INTEGERS:
        return f"takes no integers in {op}"
    values = given[1:] if op == "Where" else given if op in _OF_NUMBERS else []
    return f"takes no booleans in {op}" if TensorProto.BOOL in values else None


def _of_operands(
    node: onnx.NodeProto, constants: Mapping[str, onnx.TensorProto], weights: set[str]
) -> str | None:
    op, inputs = node.op_type, node.input
    for place, role in _CONSTANTS.get(op, {}).items():
        fixed = weights if role == "weights" else constants
        if any(name and name not in fixed for name in inputs[place : place + 1]):
            return f"needs the {role} of {op} as a constant"
    if op == "TopK" and numpy_helper.to_array(constants[inputs[1]]).item() > _MOST_K:
        return f"takes a K of at most {_MOST_K} in TopK"
    if op == "MaxPool" and len(node.output) > 1:
        return "gives no indices in MaxPool"
    if op == "DequantizeLinear" and inputs[0] in constants:
        return "takes no constants in INT8"
    if op in _ROUNDINGS and (len(inputs) < 3 or numpy_helper.to_array(constants[inputs[2]]).any()):
        return "needs a zero point of 0"
    if op == "Resize" and not _is_usual_resize(node, constants):
        return "resizes only by the nearest pixel or linearly, to a size or by a constant scale"
    return None


def _is_usual_resize(node: onnx.NodeProto, constants: Mapping[str, onnx.TensorProto]) -> bool:
    settings = {each.name: helper.get_attribute_value(each) for each in node.attribute}
    return (
        settings.get("mode") != b"cubic"
        and settings.get("coordinate_transformation_mode", b"half_pixel") in _COORDINATES
        and (len(node.input) == 4 or node.input[2] in constants)
    )
