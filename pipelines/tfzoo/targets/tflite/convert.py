"""Hands a lowered graph to TensorFlow's converter, and lets only TFLite's own ops through."""

import re
from typing import Any, NamedTuple

from ai_edge_litert import schema_py_generated as schema

from tfzoo.detector.training.lite import POSTPROCESS
from tfzoo.graph.match import skip
from tfzoo.lowering.draft import GraphDraft, Lowered
from tfzoo.lowering.refusal import Refusal
from tfzoo.targets.signature import signature_keys
from tfzoo.targets.tflite.interface import Interface
from tfzoo.tf import current_graph_def, tf
from tfzoo_runtime.frame import Frame

# The names that TensorFlow 2 gives the detection op's outputs, by which pycoral reads them.
_DETECTION_KEYS = ["output_3", "output_2", "output_1", "output_0"]


class _End(NamedTuple):
    """What the converter reads of a tensor. A graph with the detection op has no real ones."""

    name: str
    dtype: Any = tf.float32
    shape: Any = None


def to_tflite(lowered: Lowered) -> bytes:
    from tensorflow.lite.python.convert import ConverterError, convert_graphdef

    graph_def = current_graph_def(lowered.graph)
    frame = Frame.of(lowered.runtime)
    inputs = [
        _End(
            f"{port.placeholder}:0",
            tf.as_dtype(lowered.graph[port.placeholder].attr("dtype").number),
            tf.TensorShape(
                frame.shape if frame else [None if size < 0 else size for size in port.shape or ()]
            ),
        )
        for port in lowered.inputs
    ]
    try:
        content = convert_graphdef(
            graph_def,
            inputs,
            [_End(name) for name in lowered.outputs],
            allow_custom_ops=True,
            canonicalizing_inf_as_min_max_float=False,
        )
    except (ConverterError, ValueError, TypeError) as error:
        raise Refusal(f"TFLite cannot take this graph: {reason_of(error)}") from error
    _refuse_custom_ops(schema.Model.GetRootAs(content), lowered)
    return _interface(lowered).given_to(content)


def reason_of(error: Exception) -> str:
    """Returns the converter's first complaint, with the node that it names."""
    text = re.sub(r"<unknown>:0: |error: ", "", str(error).strip().partition("\n")[0])
    text = re.sub(r'loc\(.*?"([^"]+)"\]?\)+: ', r"at \1, ", text)
    return text[:400].rstrip(". ") + "."


def _refuse_custom_ops(model: Any, lowered: GraphDraft) -> None:
    codes = [model.OperatorCodes(n).CustomCode() for n in range(model.OperatorCodesLength())]
    custom = {
        n: op for n, code in enumerate(codes) if code and (op := code.decode()) != POSTPROCESS
    }
    if not custom:
        return
    results = {
        part.Tensors(operator.Outputs(0)).Name().decode()
        for part in map(model.Subgraphs, range(model.SubgraphsLength()))
        for operator in map(part.Operators, range(part.OperatorsLength()))
        if operator.OpcodeIndex() in custom and operator.OutputsLength()
    }
    # A result is named after its node, unless it is one of the model's outputs.
    ends = {name: skip(lowered.graph.tensor(name)).node.name for name in lowered.outputs}
    named = {ends.get(name) or ends.get(f"{name}:0") or name.partition(":")[0] for name in results}
    alike = [node.name for node in lowered.graph.of_op(set(custom.values()))]
    nodes = [name for name in alike if name in named] or alike
    raise Refusal("TFLite has no op for", nodes or sorted(custom.values()))


def _interface(lowered: Lowered) -> Interface:
    own = lowered.frozen.metadata.signature
    inputs = signature_keys((port.tensor for port in lowered.inputs), own.get("inputs", {}))
    outputs = signature_keys(lowered.outputs, own.get("outputs", {}))
    shapes = [
        [abs(size) for size in port.device_shape or ()] if -1 in (port.shape or ()) else None
        for port in lowered.inputs
    ]
    keys = _DETECTION_KEYS if "detection_op" in lowered.runtime else list(outputs.values())
    return Interface(list(inputs.values()), keys, shapes)
