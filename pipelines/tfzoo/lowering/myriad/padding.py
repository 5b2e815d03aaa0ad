"""Rewrites a padding into what the device takes: four axes, of which no mirrored one is short."""

import math
from typing import Any

import numpy as np

from tfzoo.graph.openvino import Node, Value, constant_input, integers, picked, reshaped, shape
from tfzoo_runtime.ov import ops


def as_four_axes(node: Node) -> Value | None:
    data, _, _, *fill = node.input_values()
    before, after = constant_input(node, 1), constant_input(node, 2)
    if before is None or after is None:
        return None
    mode, lengths = node.get_attributes()["pad_mode"], shape(data)
    missing = 4 - len(lengths)
    four_axes = [1] * missing + lengths
    # 2021.4 refuses to reflect an image with a side of 1, even where that side is not padded.
    if missing < 0 or (mode == "reflect" and min(four_axes[2:]) < 2):
        for axis in np.flatnonzero(before + after):
            data = _along(data, int(axis), (before[axis], after[axis]), mode, fill)
        return data
    if not missing:
        return None
    amounts = [integers([0] * missing + list(amount)) for amount in (before, after)]
    return reshaped(
        ops.pad(reshaped(data, four_axes), *amounts, mode, *fill), shape(node.output(0))
    )


def _along(data: Value, axis: int, margins: tuple[int, int], mode: Any, fill: list[Value]) -> Value:
    lengths = shape(data)
    if mode != "constant":
        return picked(data, axis, np.pad(np.arange(lengths[axis]), margins, mode))
    rows = [1, math.prod(lengths[:axis]), lengths[axis], math.prod(lengths[axis + 1 :])]
    amounts = [integers([0, 0, margin, 0]) for margin in margins]
    lengths[axis] += sum(margins)
    return reshaped(ops.pad(reshaped(data, rows), *amounts, mode, *fill), lengths)
