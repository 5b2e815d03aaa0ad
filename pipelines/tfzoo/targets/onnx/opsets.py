"""Chooses the lowest opset that a model fits, so that old runtimes load it."""

from collections.abc import Iterator, Mapping
from typing import Any

import onnx

from tfzoo.graph import Graph, op_kinds
from tfzoo.targets.compatibility import loads_in
from tfzoo.targets.onnx.options import OPSETS

_FIRST_RUNTIME = {13: "1.7", 14: "1.8", 15: "1.9", 16: "1.11", 17: "1.12", 18: "1.14"}
# Up to here, opsets only add ops, attributes and types. The next one changes how ops are written.
_LAST_ALIKE = 17
_ONLY_IN_THE_NEXT = op_kinds.named(
    "BitwiseAnd BitwiseOr BitwiseXor Invert TensorScatterMax TensorScatterMin"
)


def to_convert(graph: Graph) -> int:
    """Returns the opset that the converter is to write, before `declare_lowest` lowers it."""
    return _LAST_ALIKE + bool(graph.of_op(_ONLY_IN_THE_NEXT))


def declare_lowest(model: onnx.ModelProto) -> None:
    """Gives the model the first opset that has each of its ops, with their attributes and types."""
    declared = _declared(model)
    if declared.version > _LAST_ALIKE:
        return
    types, lowest = element_types(model), OPSETS[0]
    for node in nodes_in(model.graph):
        while lowest < declared.version and not node.domain and not _fits(node, types, lowest):
            lowest += 1
    declared.version = lowest
    model.ir_version = onnx.helper.find_min_ir_version_for([declared])


def compatibility(model: onnx.ModelProto) -> dict[str, Any]:
    """Returns the manifest's section."""
    opset = _declared(model).version
    return loads_in("ONNX Runtime", _FIRST_RUNTIME[opset], f", as its opset is {opset}")


def nodes_in(graph: onnx.GraphProto) -> Iterator[onnx.NodeProto]:
    """Yields the nodes, also those of loops and branches."""
    for node in graph.node:
        yield node
        for attribute in node.attribute:
            yield from nodes_in(attribute.g)


def element_types(model: onnx.ModelProto) -> dict[str, int]:
    """Returns the type of each tensor for which ONNX can infer it. It copies no weights."""
    graph, declare = model.graph, onnx.helper.make_tensor_value_info
    constants = [declare(each.name, each.data_type, None) for each in graph.initializer]
    bare = onnx.helper.make_graph(graph.node, "bare", [*graph.input, *constants], graph.output)
    inferred = onnx.shape_inference.infer_shapes(
        onnx.helper.make_model(bare, opset_imports=model.opset_import)
    ).graph
    types: dict[str, int] = {}
    for part in (inferred, *(each.g for node in nodes_in(inferred) for each in node.attribute)):
        ports = (*part.input, *part.output, *part.value_info)
        types |= {port.name: port.type.tensor_type.elem_type for port in ports}
        types |= {each.name: each.data_type for each in part.initializer}
    return {name: kind for name, kind in types.items() if kind}


def _declared(model: onnx.ModelProto) -> onnx.OperatorSetIdProto:
    return next(each for each in model.opset_import if not each.domain)


def _fits(node: onnx.NodeProto, types: Mapping[str, int], opset: int) -> bool:
    if not onnx.defs.has(node.op_type, opset):
        return False
    schema = onnx.defs.get_schema(node.op_type, opset)
    return all(each.name in schema.attributes for each in node.attribute) and all(
        f"tensor({onnx.TensorProto.DataType.Name(types[name]).lower()})" in formal.types
        for name, formal in zip(node.input, schema.inputs, strict=False)
        if name in types
    )
