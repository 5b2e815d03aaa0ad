"""Turns a picture into a model's input."""

from __future__ import annotations

import io
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import Image

from tfzoo_runtime.chain import Arrays
from tfzoo_runtime.errors import TfzooError
from tfzoo_runtime.pictures.files import stretched
from tfzoo_runtime.pictures.layout import MODES, Layout
from tfzoo_runtime.ports import Input
from tfzoo_runtime.scaling import Scaling, known_scaling

if TYPE_CHECKING:
    from tfzoo_runtime.model import Description, Model

OPTIONS = ("mean", "scale", "range", "channels", "size", "crop", "fit")
UNIT_RANGE = (0, 1)
PIXEL_RANGE = (0, 255)


def fed_ports(model: Description) -> list[Input]:
    """Returns the inputs that a call must give: not state, nor a further one with a default."""
    state = {entry["input"] for entry in model.facts.get("state", ())}
    ports = [port for port in model.inputs if port.tensor not in state]
    return [port for port in ports if port.tensor not in model.facts.get("defaults", ())] or ports


def takes_a_picture(model: Description) -> bool:
    ports = fed_ports(model)
    return len(ports) == 1 and (ports[0].dtype == "string" or Layout.of(ports[0].shape) is not None)


def picture_port(model: Description) -> Input:
    if not takes_a_picture(model):
        raise TfzooError(
            "This model's input is not one batch of grey or RGB images. "
            "Give its inputs as an .npz file."
        )
    return fed_ports(model)[0]


def feeds_for(model: Model, picture: Image.Image, usual: Sequence[float]) -> Arrays:
    """Returns the picture at the size, in the layout and on the scale that the model takes."""
    port = picture_port(model)
    layout, options = Layout.of(port.shape), model.processing_options
    height, width = size_of(layout, options) if layout else (-1, -1)
    keeps_aspect = options.get("fit") == "crop" and min(height, width) > 0
    picture = _middle(picture, options.get("crop", 1), width / height if keeps_aspect else None)
    if port.dtype == "string" or layout is None:
        return {port.tensor: _encoded(picture, port)}
    picture = picture.convert(MODES[layout.channels])
    values = np.atleast_3d(stretched(picture, height, width))
    if np.dtype(port.dtype).kind == "f":
        mean, scale = scaling_of(model, usual)
        if max(mean.size, scale.size) > layout.channels:
            raise TfzooError(f"{port.tensor} is grey. Give one mean and one scale in model.image.")
        values = (values - mean) / scale
    return {port.tensor: layout.arranged(in_channel_order(model, values)).astype(port.dtype)}


def size_of(layout: Layout, options: Mapping[str, Any]) -> tuple[int, int]:
    """Returns the height and the width. The option `size` gives those that are open."""
    height, width = options.get("size", (-1, -1))
    return (
        layout.height if layout.height > 0 else height,
        layout.width if layout.width > 0 else width,
    )


def in_channel_order(model: Model, values: np.ndarray) -> np.ndarray:
    """Turns RGB into the model's order of channels, or that back into RGB."""
    return values[..., ::-1] if model.processing_options.get("channels") == "bgr" else values


def scaling_of(model: Model, usual: Sequence[float]) -> Scaling:
    """Returns the known scaling, or else the one that gives black and white the usual values."""
    known = known_scaling(picture_port(model), model.processing_options, model.facts)
    return known or Scaling.to_range(usual)


def is_scaling_open(model: Description) -> bool:
    """Returns whether feeding a picture to this model would take a guess."""
    port = picture_port(model)
    is_known = known_scaling(port, model.processing_options, model.facts) is not None
    return port.dtype.startswith("float") and not is_known


def _middle(picture: Image.Image, share: float, aspect: float | None) -> Image.Image:
    """Returns this share of each side of the picture, or of its largest part of that aspect."""
    width, height = picture.size
    kept = (min(width, height * aspect), min(height, width / aspect)) if aspect else picture.size
    left, top = int((width - kept[0] * share) / 2), int((height - kept[1] * share) / 2)
    return picture.crop((left, top, picture.width - left, picture.height - top))


def _encoded(picture: Image.Image, port: Input) -> np.ndarray:
    """Returns a PNG file's bytes, which each of TensorFlow's decoding ops reads."""
    content = io.BytesIO()
    picture.save(content, "PNG")
    return np.full([max(size, 1) for size in port.shape or ()], content.getvalue(), object)
