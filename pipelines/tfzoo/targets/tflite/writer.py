"""Writes the flatbuffer. Its inputs and outputs are in the order of the source's."""

from pathlib import Path

from tfzoo.config.schema import Config
from tfzoo.display import console
from tfzoo.graph import op_kinds
from tfzoo.lowering import (
    decoding,
    dense_arrays,
    detectors,
    eight_bit,
    factors,
    fake_quant,
    float64,
    frames,
    input_shapes,
    loop_shapes,
    loop_variables,
    loops,
    rules,
    speedups,
)
from tfzoo.lowering.draft import lower
from tfzoo.passes.frozen import FrozenModel
from tfzoo.sources import limits
from tfzoo.targets.base import Artifact
from tfzoo.targets.tflite import recurrent
from tfzoo.targets.tflite.convert import to_tflite
from tfzoo.targets.tflite.interface import compatibility
from tfzoo_runtime.errors import TfzooError

FILE = "model.tflite"
_ON_STRINGS = decoding.CARRIES_STRINGS | op_kinds.named("Reshape GatherV2 Tile Fill")

PASSES = (
    decoding.cut(keeping=_ON_STRINGS),
    eight_bit.to_floats,
    frames.take_one_picture,
    input_shapes.fix_sizes,
    input_shapes.give_ranks,
    detectors.end_in_detection_op,
    detectors.without_loops(class_by_class=True),
    recurrent.fuse,
    speedups.apply("tflite"),
    input_shapes.fold_sizes,
    rules.decompose("tflite"),
    float64.narrow,
    fake_quant.simplify,
    factors.merge,
    loops.fold_branches,
    loops.unroll_bounded,
    dense_arrays.replace,
    loop_variables.keep_read,
    loop_shapes.open_changing_sizes,
    recurrent.write_loops,
    frames.convert_pixels,
)


def write(frozen: FrozenModel, config: Config, folder: Path) -> Artifact:
    size = sum(node.value.nbytes for node in frozen.graph.of_op("Const"))
    if size > limits.GRAPH_FILE_BYTES:
        raise TfzooError(
            f"The weights take {console.size(size)}, and TFLite's converter takes at most 2 GiB. "
            "Use target=saved_model, which holds any size."
        )
    lowering = lower(PASSES, frozen, config)
    lowered = lowering.draft
    frozen.use_idle_core(lowered.inputs)
    content = to_tflite(lowered)
    (folder / FILE).write_bytes(content)
    inputs = [port.tensor for port in lowered.inputs]
    runtime = {"file": FILE, "inputs": inputs, "outputs": lowered.outputs, "detection_op": None}
    return Artifact.of(lowering, runtime, sections=compatibility(content))
