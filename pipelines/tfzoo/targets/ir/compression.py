"""Stores an IR's weights in fewer bits. OpenVINO widens them as it compiles the model."""

from pathlib import Path
from typing import Any

import numpy as np

from tfzoo.graph.openvino import CONVOLUTIONS, Node, integers, kind, redirect, users, walk
from tfzoo.targets.compression import Compressed, Compressor, Constant
from tfzoo.targets.ir.writer import FILE
from tfzoo.targets.openvino_files import save
from tfzoo_runtime.ov import ops, ov

_READERS_OF_WEIGHTS = {
    *CONVOLUTIONS,
    *("MatMul", "Einsum", "Gather", "Transpose", "Reshape", "Loop", "TensorIterator"),
    *("LSTMCell", "GRUCell", "LSTMSequence", "GRUSequence", "RNNSequence"),
}


def compress(folder: Path, compressor: Compressor) -> dict[str, Any]:
    core = ov.Core()
    core.set_property({"ENABLE_MMAP": False})  # the file is about to be replaced
    model = core.read_model(folder / FILE)
    constants = [
        Constant(
            node, np.asarray(node.data), not _READERS_OF_WEIGHTS.isdisjoint(map(kind, users(node)))
        )
        for node in walk(model)
        if kind(node) == "Constant" and node.get_element_type() == ov.Type.f32
    ]
    for node, made in compressor.compressed(constants):
        widened = _widened(made)
        widened.set_friendly_name(node.get_friendly_name())
        redirect(node, widened)
    save(model, folder / FILE)
    return {}


def _widened(made: Compressed) -> Node:
    stored = ops.constant(made.values)
    if made.scales is None:
        return ops.convert(stored, ov.Type.f32)
    # Without the step through int32, the CPU plugin fuses these into the layer, and may crash.
    levels = ops.convert(ops.convert(stored, ov.Type.i32), ov.Type.f32)
    weights = ops.multiply(levels, ops.constant(made.scales))
    return ops.reshape(weights, integers(made.shape), False) if made.shape else weights
