"""Keeps ONNX Runtime from quantising layers that the file has in float.

As it loads a model, it rounds the weights of any such layer between two quantised tensors, with
one range for all channels. A Clip without limits changes no value, and hides that pattern.
"""

import onnx

LAYERS = ("Conv", "ConvTranspose", "Gemm", "MatMul")
# It looks through these.
_MOVES = ("Transpose", "Reshape", "Flatten", "Squeeze", "Unsqueeze", "Slice", "MaxPool")


def add(graph: onnx.GraphProto) -> bool:
    """Returns whether any layer needed one."""
    constants = {tensor.name for tensor in graph.initializer}
    rounded: set[str] = set()
    shields = []
    for place, node in enumerate(graph.node):
        follows_rounding = not rounded.isdisjoint(node.input[:1])
        if node.op_type == "DequantizeLinear" or (follows_rounding and node.op_type in _MOVES):
            rounded.add(node.output[0])
        elif follows_rounding and node.op_type in LAYERS and node.input[1] in constants:
            name = f"{node.name}/in_float"
            shields.append((place, onnx.helper.make_node("Clip", node.input[:1], [name], name)))
            node.input[0] = name
    for place, shield in reversed(shields):
        graph.node.insert(place, shield)
    return bool(shields)


def is_shield(node: onnx.NodeProto) -> bool:
    return node.op_type == "Clip" and len(node.input) == 1
