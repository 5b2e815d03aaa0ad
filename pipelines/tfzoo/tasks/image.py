"""The task of a model that turns one image into another."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from PIL import Image

from tfzoo.tasks.base import Arrays, Rendering
from tfzoo.tasks.pictures.task import Picture, PictureTask
from tfzoo_runtime.errors import TfzooError
from tfzoo_runtime.pictures.feeding import in_channel_order, scaling_of
from tfzoo_runtime.pictures.layout import Layout, as_picture

if TYPE_CHECKING:
    from tfzoo_runtime import Model


class ImageTask(PictureTask[Image.Image]):
    suffixes = (".png",)

    def decode(self, model: "Model", outputs: Arrays, item: Picture) -> Image.Image:
        """Returns the first output as a picture. One of floats is on the input's scale."""
        made = outputs[model.outputs[0].tensor]
        if (layout := Layout.of(made.shape)) is None:
            raise TfzooError(
                "This model's output is not one batch of grey or RGB images. "
                "Give its inputs as an .npz file."
            )
        values = in_channel_order(model, layout.first_picture(made))
        if made.dtype.kind != "f":
            return as_picture(values)
        mean, scale = scaling_of(model, self.usual_range)
        return as_picture(values * scale + mean)

    def render(self, item: Picture, value: Image.Image) -> Mapping[str, Rendering]:
        return {".png": value}

    def to_json(self, value: Image.Image) -> object:
        return {"width": value.width, "height": value.height}


TASK = ImageTask()
