"""An image in, an image out."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from tfzoo import console
from tfzoo.errors import TfzooError
from tfzoo.tasks.files import destinations, read_image, write_image

if TYPE_CHECKING:
    from tfzoo.runtime import Model

_MODES = {1: "L", 3: "RGB"}


def predict(model: "Model", files: list[Path], out: Path | None) -> None:
    for file, path in zip(files, destinations(files, out, ".png"), strict=True):
        write_image(translate(model, file), path)
        console.say(f"Wrote {path}")


def translate(model: "Model", file: Path) -> Image.Image:
    shape = model.inputs[0].shape or []
    if len(model.inputs) != 1 or len(shape) != 4 or shape[3] not in _MODES:
        raise _not_images("input")
    batch, height, width, channels = shape
    image = read_image(file, _MODES[channels])
    size = (width if width > 0 else image.width, height if height > 0 else image.height)
    pixels = np.atleast_3d(np.asarray(image.resize(size, Image.Resampling.BILINEAR)))

    black, white = model.processing_options.get("range", (0, 1))
    scaled = (black + pixels / 255 * (white - black)).astype(np.float32)
    outputs = model({model.inputs[0].tensor: scaled[None].repeat(max(batch, 1), axis=0)})
    made = outputs[model.outputs[0].tensor]
    if made.ndim != 4 or made.shape[3] not in _MODES:
        raise _not_images("output")
    pixels = np.round((made[0] - black) / (white - black) * 255).clip(0, 255).astype(np.uint8)
    return Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)


def _not_images(side: str) -> TfzooError:
    return TfzooError(
        f"This model's {side} is not one batch of grey or RGB images. "
        "Give its inputs as an .npz file."
    )
