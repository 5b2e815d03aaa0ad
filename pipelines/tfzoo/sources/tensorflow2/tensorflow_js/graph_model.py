"""Reads a TensorFlow.js graph model as the frozen graph that it was made from."""

from pathlib import Path
from typing import Any

import numpy as np
from google.protobuf import json_format

from tfzoo.sources.checkpoint import protos
from tfzoo.sources.checkpoint.files import damaged
from tfzoo.sources.checkpoint.tensorflow_js_files import read_index
from tfzoo.sources.checkpoint.tensors import DType, to_proto
from tfzoo.sources.tensorflow2.contents import Contents
from tfzoo.sources.tensorflow2.naming import Namer
from tfzoo.sources.tensorflow2.tensorflow_js.arrays import read_arrays
from tfzoo_runtime.errors import TfzooError

_CONVOLUTION = ("T", "strides", "padding", "explicit_paddings", "data_format", "dilations")
# For each op that the converter fuses, the plain op and its attributes.
_FUSED = {
    "_FusedConv2D": ("Conv2D", _CONVOLUTION),
    "FusedDepthwiseConv2dNative": ("DepthwiseConv2dNative", _CONVOLUTION),
    "_FusedMatMul": ("MatMul", ("T", "transpose_a", "transpose_b")),
}
_ACTIVATIONS = ("Relu", "Relu6", "Elu", "Sigmoid", "Tanh", "LeakyRelu")


def is_graph_model(path: Path) -> bool:
    return "node" in read_index(path)["modelTopology"]


def read_graph_model(path: Path) -> Contents:
    index, arrays, meta = read_index(path), read_arrays(path), protos.MetaGraphDef()
    graph = meta.graph_def
    try:
        json_format.ParseDict(index["modelTopology"], graph, ignore_unknown_fields=True)
        inner = [node for function in graph.library.function for node in function.node_def]
        for node in (each for each in (*graph.node, *inner) if each.op == "Const"):
            # The weights have int32 for int64. A function may keep its constants' values.
            if node.name in arrays or not any(node is each for each in inner):
                dtype = DType.from_number(node.attr["dtype"].type).numpy
                node.attr["value"].tensor.CopyFrom(to_proto(np.asarray(arrays[node.name], dtype)))
        namer = Namer(meta)
        for node in list(graph.node):
            if node.op in (*_FUSED, "Prelu"):
                _decompose(node, namer)
        signature = index.get("signature") or index.get("userDefinedMetadata", {}).get("signature")
        for side, sign in (("inputs", namer.sign_input), ("outputs", namer.sign_output)):
            for key, described in (signature or {}).get(side, {}).items():
                info = json_format.ParseDict(described, protos.TensorInfo())
                if info.dtype:  # the converter of frozen graphs gives only names
                    sign(key.removesuffix(":0"), info)
    except (json_format.ParseError, LookupError, ValueError, TypeError, AttributeError) as error:
        raise damaged(path, "its graph and its weights do not fit each other") from error
    return Contents(meta, None)


def _decompose(node: Any, namer: Namer) -> None:
    """Puts TensorFlow's plain ops before the node, which then only hands their result on."""
    fused = type(node)()
    fused.CopyFrom(node)
    dtype = fused.attr["T"].type or to_proto(np.zeros((), np.float32)).dtype
    operands = [name for name in fused.input if not name.startswith("^")]

    def add(op: str, *inputs: str, attributes: tuple[str, ...] = ()) -> Any:
        added = namer.add(op, f"{fused.name}/{op}", *inputs)
        for name in (each for each in attributes if each in fused.attr):
            added.attr[name].CopyFrom(fused.attr[name])
        added.attr["T"].type = dtype
        return added

    if fused.op == "Prelu":
        result, steps, extra = operands[0], ["Prelu"], operands[1:]
    else:
        op, attributes = _FUSED[fused.op]
        result, extra = add(op, *operands[:2], attributes=attributes).name, operands[2:]
        steps = [each.decode() for each in fused.attr["fused_ops"].list.s]
    for step in (each for each in steps if each != "NoOp"):
        if step == "BiasAdd":
            result = add(step, result, extra.pop(0), attributes=("data_format",)).name
        elif step == "Prelu":
            below = add("Mul", add("Relu", add("Neg", result).name).name, extra.pop(0))
            result = add("Sub", add("Relu", result).name, below.name).name
        elif step in _ACTIVATIONS:
            activation = add(step, result)
            if step == "LeakyRelu" and "leakyrelu_alpha" in fused.attr:
                activation.attr["alpha"].CopyFrom(fused.attr["leakyrelu_alpha"])
            result = activation.name
        else:
            raise TfzooError(
                f"{fused.name} has {step} fused into it, which tfzoo does not take apart. Convert "
                "the SavedModel that the TensorFlow.js model was made from."
            )
    node.CopyFrom(type(node)(name=fused.name, op="Identity", input=[result]))
    node.attr["T"].type = dtype
