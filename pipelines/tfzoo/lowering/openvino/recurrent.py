"""Writes recurrent layers as OpenVINO's LSTMSequence, GRUSequence and RNNSequence."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tfzoo.graph.openvino import Value, constant, integers
from tfzoo.lowering.recurrence import blocks, fusing
from tfzoo.lowering.recurrent_cell import STAND_IN, Cell
from tfzoo_runtime.ov import ops

_ORDERS = {"LSTM": "fico", "GRU": "zrh", "RNN": "h"}
# With any others, the CPU plugin makes a loop of the op again.
_ACTIVATIONS = {
    ("Sigmoid", "Tanh", "Tanh"),
    ("Sigmoid", "Tanh"),
    ("Sigmoid",),
    ("Tanh",),
    ("Relu",),
}
_MOST_GRU_UNITS = 511  # a wider GRUSequence is slower than a loop


def _is_fast_as_op(cell: Cell) -> bool:
    is_too_wide = cell.kind == "GRU" and cell.units > _MOST_GRU_UNITS
    return cell.activations in _ACTIVATIONS and not cell.peepholes and not is_too_wide


fuse = fusing.fuse("Written as OpenVINO's sequences, or as loops over blocks of frames.")
write_loops = blocks.write_loops(has_arrays=True, unless=_is_fast_as_op)


def extension(cells: Sequence[Cell]) -> Any:
    """Returns what tells the frontend how to convert the cells' stand-ins."""
    from openvino.frontend.tensorflow import ConversionExtension

    return ConversionExtension(STAND_IN, lambda node: _sequence(node, cells))


def _sequence(node: Any, cells: Sequence[Cell]) -> list[Value]:
    def swapped(value: Value) -> Value:
        return ops.transpose(value, integers([1, 0, 2])).output(0)

    cell = cells[node.get_attribute("seed")]
    x, *states = (swapped(node.get_input(n)) for n in range(3 if cell.kind == "LSTM" else 2))
    batch, frames = (ops.gather(ops.shape_of(x), integers([n]), integers(0)) for n in (0, 1))
    # The CPU plugin refuses a constant state beside frames of which it does not know the batch.
    state_shape = ops.concat([batch, integers([1, cell.units])], 0)
    kernel, recurrent, bias = cell.joined(_ORDERS[cell.kind])
    options: dict[str, Any] = {"activations": [name.lower() for name in cell.activations]}
    if cell.recurrent_bias is not None:
        bias, options["linear_before_reset"] = np.hstack([bias, cell.recurrent_bias]), True
    rows, *last = getattr(ops, f"{cell.kind.lower()}_sequence")(
        x,
        *(ops.broadcast(state, state_shape) for state in states),
        ops.broadcast(frames, batch),
        *(constant(weights[None]) for weights in (kernel.T, recurrent.T, bias)),
        cell.units,
        "forward",
        **options,
    ).outputs()
    results = [ops.squeeze(rows, integers([1])).output(0), last[0], last[-1]]
    return [*map(swapped, results), node.get_input(3)]
