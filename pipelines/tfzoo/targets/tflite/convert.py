"""Hands a lowered graph to TensorFlow's converter, and lets only TFLite's own ops through."""

import re
from typing import Any, NamedTuple

from ai_edge_litert import schema_py_generated as schema

from tfzoo.detector.training.lite import POSTPROCESS
from tfzoo.lowering.draft import GraphDraft
from tfzoo.tf import current_graph_def, tf
from tfzoo_runtime.errors import TfzooError, listing

_CURE = (
    "Give every size in model.inputs, cut the graph with model.inputs or model.outputs, "
    "or use target=onnx."
)


class _End(NamedTuple):
    """What the converter reads of a tensor. A graph with the detection op has no real ones."""

    name: str
    dtype: Any = tf.float32
    shape: Any = None


def to_tflite(lowered: GraphDraft) -> bytes:
    from tensorflow.lite.python.convert import ConverterError, convert_graphdef

    graph_def = current_graph_def(lowered.graph)
    inputs = [
        _End(
            f"{port.placeholder}:0",
            tf.as_dtype(lowered.graph[port.placeholder].attr("dtype").number),
            tf.TensorShape([None if size < 0 else size for size in port.shape or ()]),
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
    except ConverterError as error:
        raise TfzooError(f"TFLite cannot take this graph: {reason_of(error)} {_CURE}") from error
    flatbuffer = bytearray(content)
    model = schema.Model.GetRootAs(flatbuffer)
    _refuse_custom_ops(model, lowered)
    _start_at_usual_shapes(model, lowered)
    return bytes(flatbuffer)


def reason_of(error: Exception) -> str:
    """Returns the converter's first complaint, with the node that it names."""
    text = re.sub(r"<unknown>:0: |error: ", "", str(error).strip().partition("\n")[0])
    text = re.sub(r'loc\(.*?"([^"]+)"\]?\)+: ', r"at \1, ", text)
    return text[:400].rstrip(". ") + "."


def _refuse_custom_ops(model: Any, lowered: GraphDraft) -> None:
    codes = map(model.OperatorCodes, range(model.OperatorCodesLength()))
    custom = {code.CustomCode().decode() for code in codes if code.CustomCode()} - {POSTPROCESS}
    if custom and all(op.startswith("TensorArray") for op in custom):
        loops = [node.name.rpartition("/")[0] for node in lowered.graph.of_op("LoopCond")]
        raise TfzooError(
            f"TFLite takes the loop {listing(loops)} only unrolled, as a recurrent layer of a "
            "fixed and moderate length. Give every size in model.inputs, or use target=onnx."
        )
    if custom:
        nodes = [str(node) for node in lowered.graph.of_op(custom)]
        raise TfzooError(f"TFLite has no op for {listing(nodes or sorted(custom))}. {_CURE}")


def _start_at_usual_shapes(model: Any, lowered: GraphDraft) -> None:
    """Gives open sizes a usable first value, which programs read. The converter makes them 1."""
    main = model.Subgraphs(0)
    for place, port in enumerate(lowered.inputs):
        if port.shape and -1 in port.shape and (usual := port.device_shape):
            main.Tensors(main.Inputs(place)).ShapeAsNumpy()[:] = [abs(size) for size in usual]
