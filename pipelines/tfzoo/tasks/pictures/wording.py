"""Says in words how a picture becomes a model's input."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from tfzoo_runtime.pictures import feeding
from tfzoo_runtime.pictures.layout import Layout

if TYPE_CHECKING:
    from tfzoo_runtime import Model


def preparation(model: "Model", usual: Sequence[float]) -> str:
    """Returns a sentence on what `feeding.feeds_for` does."""
    port, options = feeding.picture_port(model), model.processing_options
    layout = Layout.of(port.shape)
    if port.dtype == "string" or layout is None:
        return "The bytes of an image file, which the model decodes."
    colours = "A grey" if layout.channels == 1 else "An RGB"
    steps = [f"{colours} picture"]
    height, width = feeding.size_of(layout, options)
    if options.get("fit") == "crop" and min(height, width) > 0:
        steps.append("cut about its centre to the input's aspect ratio")
    if options.get("crop", 1) < 1:
        steps.append(f"cut to the middle {options['crop']:.1%} of each side")
    if min(height, width) > 0:
        steps.append(f"stretched to {width} wide and {height} high")
    if port.dtype.startswith("float"):
        mean, scale = feeding.scaling_of(model, usual)
        guess = " (a guess)" if feeding.is_scaling_open(model) else ""
        steps.append(f"with each value as (pixel - {_shown(mean)}) / {_shown(scale)}{guess}")
    else:
        steps.append("with values from 0 to 255")
    if options.get("channels") == "bgr":
        steps.append("then put in BGR order")
    return ", ".join(steps) + "."


def _shown(values: np.ndarray) -> str:
    numbers = ", ".join(f"{value + 0:g}" for value in values.ravel())  # adding 0 unsigns a zero
    return f"[{numbers}]" if values.size > 1 else numbers
