"""Writes the ONNX model, with the source's names for its inputs and outputs."""

from pathlib import Path
from typing import Any

import numpy as np
import onnx

from tfzoo.config.schema import Config
from tfzoo.data.choice import open_dataset
from tfzoo.data.synthetic.errors import NoSample
from tfzoo.graph import Node, op_kinds
from tfzoo.graph.serialise import large_constants
from tfzoo.graph.shapes import infer_shapes
from tfzoo.graph.tensor_arrays import is_array_op
from tfzoo.lowering import (
    decoding,
    dense_arrays,
    detectors,
    eight_bit,
    factors,
    fake_quant,
    float64,
    input_shapes,
    loop_shapes,
    loops,
    rules,
    speedups,
    tensor_lists,
)
from tfzoo.lowering.draft import GraphDraft, Lowered, lower
from tfzoo.lowering.refusal import Refusal
from tfzoo.passes.conversion import Conversion
from tfzoo.passes.frozen import FrozenModel
from tfzoo.sources import limits
from tfzoo.targets.base import Artifact
from tfzoo.targets.onnx import opsets, recurrent, shields
from tfzoo.targets.onnx.convert import ChannelsFirst, to_onnx
from tfzoo.targets.onnx.options import OPSETS, OnnxOptions
from tfzoo.tf import run_graph
from tfzoo_runtime.errors import TensorFlowError, TfzooError

FILE = "model.onnx"
WEIGHTS_FILE = f"{FILE}.data"
_NODE_BYTES = 1024  # ample for a node's name, inputs and attributes
_EXTERNAL_BYTES = 2**16  # in a model that is too large, a constant of this size is stored beside it
_PAGE_BYTES = 2**16  # a runtime can map weights that start at a multiple of this
_ON_STRINGS = decoding.CARRIES_STRINGS | op_kinds.named(
    "Reshape ExpandDims Squeeze ConcatV2 Pack Slice StridedSlice GatherV2 Shape Tile Unique "
    "TensorScatterUpdate Transpose Fill StringToNumber"
)

PASSES = (
    decoding.cut(keeping=_ON_STRINGS),
    eight_bit.to_floats,
    input_shapes.fix_sizes,
    input_shapes.give_ranks,
    detectors.without_loops(),
    recurrent.fuse,
    recurrent.fill_empty_batches,
    speedups.apply("onnx"),
    input_shapes.fold_sizes,
    rules.decompose("onnx"),
    float64.narrow,
    fake_quant.simplify,
    factors.merge,
    loops.fold_branches,
    tensor_lists.replace,
)
# tf2onnx makes faster loops of the arrays that it understands, so these are the second choice.
_PLAIN_LOOPS = (dense_arrays.replace, loop_shapes.open_changing_sizes)


def write(frozen: FrozenModel, config: Config, folder: Path) -> Artifact:
    options = OnnxOptions.of(config.target)
    if options.opset not in (None, *OPSETS):
        raise TfzooError(
            f"target.opset must be from {OPSETS[0]} to {OPSETS[-1]}, but is {options.opset}."
        )
    try:
        return _write(lower(PASSES, frozen, config), options, folder)
    except Refusal:
        if not any(node.op == "LoopCond" or is_array_op(node) for node in frozen.graph):
            raise
    passes = [each for each in PASSES if each is not tensor_lists.replace]
    return _write(lower([*passes, *_PLAIN_LOOPS], frozen, config), options, folder)


def _write(lowering: Conversion[Lowered], options: OnnxOptions, folder: Path) -> Artifact:
    lowered = lowering.draft
    lowered.frozen.use_idle_core(lowered.inputs)
    transposed = ChannelsFirst([], [])
    if options.layout == "nchw":
        transposed = _images(lowered, with_outputs=not lowered.frozen.detector)
    external = _too_large_for_one_file(lowered)
    model = to_onnx(
        lowered, options.opset or opsets.to_convert(lowered.graph), transposed, external
    )
    lowered.frozen.release_weights()
    if options.opset is None:
        opsets.declare_lowest(model)
    shields.add(model.graph)
    _declare_ranks(model.graph, lowered)
    if external:
        _store_beside(model, external, folder / WEIGHTS_FILE)
    (folder / FILE).write_bytes(model.SerializeToString(deterministic=True))
    check(folder / FILE)
    runtime = {"file": FILE, "outputs": lowered.outputs, "channels_first": transposed._asdict()}
    artifact = Artifact.of(lowering, runtime, sections=opsets.compatibility(model))
    if options.layout == "nchw" and not transposed.inputs:
        artifact.notes.append("target.layout=nchw transposes no input, as none has four axes.")
    return artifact


def _images(lowered: GraphDraft, with_outputs: bool) -> ChannelsFirst:
    """Returns the ends with four axes. A detector's outputs are lists, and no images."""
    inputs = [port.tensor for port in lowered.inputs if len(port.shape or ()) == 4]
    shapes = infer_shapes(lowered.graph) if with_outputs else {}
    outputs = [name for name in lowered.outputs if len(shapes.get(name) or ()) == 4]
    return ChannelsFirst(inputs, outputs)


def _declare_ranks(graph: onnx.GraphProto, lowered: Lowered) -> None:
    """ONNX demands each output's rank. One that cannot be inferred is taken from a sample."""
    if unranked := [port for port in graph.output if not port.type.tensor_type.HasField("shape")]:
        frozen = lowered.frozen
        try:
            sample = open_dataset(frozen, lowered.config).sample(0, lowered.inputs)
            feeds = {f"{port.placeholder}:0": sample[port.tensor] for port in lowered.inputs}
            values = run_graph(frozen.graph, [port.name for port in unranked], feeds)
        except (NoSample, TensorFlowError) as error:
            raise TfzooError(
                f"ONNX needs the rank of {unranked[0].name}, which only a run of the source tells. "
                f"{error} Or save one real input with numpy.savez, and add verify.inputs=FILE.npz."
            ) from error
        for port in unranked:
            shape = port.type.tensor_type.shape
            shape.SetInParent()
            for _ in np.shape(values[port.name]):
                shape.dim.add()


def _too_large_for_one_file(lowered: GraphDraft) -> list[Node]:
    graph = lowered.graph
    weights: list[Any] = [*(node.value for node in graph.of_op("Const")), *lowered.cells]
    size = sum(each.nbytes for each in weights) + _NODE_BYTES * len(graph)
    return large_constants(graph, _EXTERNAL_BYTES) if size > limits.GRAPH_FILE_BYTES else []


def _store_beside(model: onnx.ModelProto, constants: list[Node], path: Path) -> None:
    """Turns the inputs that stand for these constants into external data."""
    values = {str(node.out()): node.value for node in constants}
    with path.open("wb") as file:
        for port in [port for port in model.graph.input if port.name in values]:
            value = np.ascontiguousarray(values[port.name])
            file.write(bytes(-file.tell() % _PAGE_BYTES))
            tensor = model.graph.initializer.add(
                name=port.name,
                data_type=port.type.tensor_type.elem_type,
                dims=value.shape,
                data_location=onnx.TensorProto.EXTERNAL,
            )
            place = {"location": path.name, "offset": file.tell(), "length": value.nbytes}
            for key, entry in place.items():
                tensor.external_data.add(key=key, value=str(entry))
            file.write(value.data)
            model.graph.input.remove(port)


def check(path: Path) -> None:
    """Raises an error if ONNX's checker refuses the file."""
    try:
        onnx.checker.check_model(path)
    except onnx.checker.ValidationError as error:
        reason = str(error).splitlines()[0]
        raise Refusal(f"ONNX's checker refuses the model: {reason}") from error
