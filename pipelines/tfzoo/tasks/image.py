"""The task of a model that turns one image into another."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from tfzoo.errors import TfzooError
from tfzoo.tasks.base import Rendering, Task
from tfzoo.tasks.files import read_image, stretched

if TYPE_CHECKING:
    from tfzoo.runtime import Model

_MODES = {1: "L", 3: "RGB"}  # Pillow's, by the number of channels


class ImageTask(Task[Image.Image, Image.Image]):
    suffixes = (".png",)

    def read(self, model: "Model", files: Sequence[Path]) -> Image.Image:
        *_, channels = _input_shape(model)
        return read_image(files[0], _MODES[channels])

    def run(self, model: "Model", item: Image.Image) -> Image.Image:
        batch, height, width, _ = _input_shape(model)
        pixels = np.atleast_3d(stretched(item, height, width))
        black, white = model.processing_options.get("range", (0, 1))
        scaled = (black + pixels / 255 * (white - black)).astype(np.float32)
        outputs = model({model.inputs[0].tensor: scaled[None].repeat(max(batch, 1), axis=0)})
        made = outputs[model.outputs[0].tensor]
        if made.ndim != 4 or made.shape[3] not in _MODES:
            raise _not_images("output")
        pixels = np.round((made[0] - black) / (white - black) * 255).clip(0, 255).astype(np.uint8)
        return Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)

    def render(self, item: Image.Image, value: Image.Image) -> Mapping[str, Rendering]:
        return {".png": value}


TASK = ImageTask()


def _input_shape(model: "Model") -> list[int]:
    shape = model.inputs[0].shape or []
    if len(model.inputs) != 1 or len(shape) != 4 or shape[3] not in _MODES:
        raise _not_images("input")
    return shape


def _not_images(side: str) -> TfzooError:
    return TfzooError(
        f"This model's {side} is not one batch of grey or RGB images. "
        "Give its inputs as an .npz file."
    )
