"""Fits one sample of a stacked `.npz` file to a model's inputs."""

import math
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from tfzoo.tasks.base import Arrays
from tfzoo_runtime.errors import TfzooError, listing
from tfzoo_runtime.pictures.feeding import fed_ports, takes_a_picture
from tfzoo_runtime.pictures.layout import Layout, as_picture
from tfzoo_runtime.ports import Input, with_port

if TYPE_CHECKING:
    from tfzoo_runtime import Model


def fit(model: "Model", sample: Arrays) -> Image.Image | Arrays:
    """Returns the sample as a picture where it holds pixels to prepare, and else as feeds."""
    names = model.facts.get("signature", {}).get("inputs", {})
    arrays = {names.get(key, with_port(key)): value for key, value in sample.items()}
    for unused in model.facts.get("unused_inputs", ()):
        arrays.pop(unused, None)
    ports = fed_ports(model)
    if len(arrays) == len(ports) == 1:  # there is no mistaking it, whatever its key
        (values,), (port,) = arrays.values(), ports
        are_pixels = port.tensor not in arrays or port.dtype.startswith(("uint8", "float"))
        if are_pixels and takes_a_picture(model) and (picture := _picture(values)):
            return picture
        arrays = {port.tensor: values}
    known = {port.tensor: port for port in model.inputs}
    if not {port.tensor for port in ports} <= arrays.keys() <= known.keys():
        raise TfzooError(
            f"It holds {listing(sample)}, and the model takes {listing(known, 20)}. "
            "Key one array by each input tensor, and name the labels `labels`."
        )
    return {name: _batch(values, known[name]) for name, values in arrays.items()}


def _picture(values: np.ndarray) -> Image.Image | None:
    batch = values if values.ndim == 4 and len(values) == 1 else values[None]
    layout = Layout.of(batch.shape)
    if values.dtype != np.uint8 or layout is None:
        return None
    return as_picture(layout.first_picture(batch))


def _batch(values: np.ndarray, port: Input) -> np.ndarray:
    """Returns the sample in the port's shape. The model names one that cannot be put into it."""
    if port.dtype == "string":
        values = values.astype(object)
    if port.shape is None:
        return values[None]
    if _fits(values, port.shape):
        return values
    batch, *sides = port.shape or [1]
    readings = [values, values[..., None], values.squeeze()]
    # Between a flat row and a picture, the values keep their order.
    is_flat = min(values.ndim, len(sides)) <= 1
    if is_flat and min(sides, default=1) > 0 and values.size == math.prod(sides):
        readings.append(values.reshape(sides))
    one = next((each for each in readings if _fits(each, sides)), values)
    return one[None].repeat(max(batch, 1), axis=0)


def _fits(values: np.ndarray, shape: list[int]) -> bool:
    pairs = zip(shape, values.shape, strict=False)
    return values.ndim == len(shape) and all(size in (-1, given) for size, given in pairs)
