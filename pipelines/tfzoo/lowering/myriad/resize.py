"""Rewrites the resizes that the device would only approximate.

Its linear resize knows `align_corners` and `asymmetric`. Its nearest one agrees with TensorFlow for
certain only where it repeats each pixel a whole number of times.
"""

from collections.abc import Callable

import numpy as np

from tfzoo.graph.openvino import Node, Value, create, floats, opset, picked, shape, wants_host
from tfzoo_runtime.ov import ops

_PLAIN_NEAREST = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
_ROUNDINGS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "floor": np.floor,
    "simple": np.floor,
    "ceil": np.ceil,
    "round_prefer_ceil": lambda places: np.floor(places + 0.5),
    "round_prefer_floor": lambda places: np.ceil(places - 0.5),
}


def as_exact(node: Node) -> Node | Value | None:
    attributes = node.get_attributes()
    if opset(node) != 4 or wants_host(node) or attributes["mode"] == "cubic":
        return None
    coordinates, data = attributes["coordinate_transformation_mode"], node.input_value(0)
    lengths = enumerate(zip(shape(data), shape(node.output(0)), strict=True))
    places = {axis: _places(old, new, coordinates) for axis, (old, new) in lengths if old != new}
    if attributes["mode"] != "nearest":
        if coordinates in ("align_corners", "asymmetric"):
            return None
        for axis, each in places.items():
            data = _blended(data, axis, each)
        return data
    picks = {axis: _ROUNDINGS[attributes["nearest_mode"]](each) for axis, each in places.items()}
    if all(_repeats(each, shape(data)[axis]) for axis, each in picks.items()):
        if _PLAIN_NEAREST.items() <= attributes.items():
            return None
        return create("Interpolate", node.input_values(), attributes | _PLAIN_NEAREST, opset=4)
    for axis, each in picks.items():
        data = picked(data, axis, each)
    return data


def _places(old: int, new: int, coordinates: str) -> np.ndarray:
    """Returns where each output lies in the input, in float32 as TensorFlow computes it."""
    outputs = np.arange(new, dtype=np.float32)
    if coordinates == "align_corners":
        return outputs * (np.float32(old - 1) / np.float32(max(new - 1, 1)))
    step = np.float32(old) / np.float32(new)
    if coordinates == "asymmetric":
        return outputs * step
    centres = (outputs + 0.5) * step
    return centres if coordinates == "tf_half_pixel_for_nn" else centres - 0.5


def _repeats(picks: np.ndarray, length: int) -> bool:
    return np.array_equal(picks, np.arange(length).repeat(len(picks) // length))


def _blended(data: Value, axis: int, places: np.ndarray) -> Value:
    low = np.floor(places)
    along = [-1 if each == axis else 1 for each in range(len(shape(data)))]
    share = (places - low).reshape(along)
    before = ops.multiply(picked(data, axis, low), floats(1 - share))
    return ops.add(before, ops.multiply(picked(data, axis, low + 1), floats(share))).output(0)
