"""The task of any model: it takes an .npz file or a picture, and its outputs stay arrays."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from tfzoo.tasks.base import Arrays, Prediction, Rendering
from tfzoo.tasks.pictures.task import Picture, PictureTask
from tfzoo.tasks.registry import PICTURE_SUFFIXES
from tfzoo_runtime.npz import read_inputs
from tfzoo_runtime.pictures import feeding

if TYPE_CHECKING:
    from tfzoo_runtime import Model


class ArraysTask(PictureTask[Arrays]):
    suffixes = (".npz",)

    def read(self, model: "Model", files: Sequence[Path]) -> Picture:
        if files[0].suffix.lower() in PICTURE_SUFFIXES:
            return super().read(model, files)
        names = [port.tensor for port in model.inputs]
        return read_inputs(files[0], names)

    def decode(self, model: "Model", outputs: Arrays, item: Picture) -> Arrays:
        # Strings come as objects, which an .npz file could only hold as pickles.
        return {
            name: array.astype(bytes) if array.dtype == object else array
            for name, array in outputs.items()
        }

    def preparation(self, model: "Model") -> str | None:
        """Returns nothing unless the scale of pixels is known, as the input may be no picture."""
        if not feeding.takes_a_picture(model):
            return None
        has_channels = len(feeding.picture_port(model).shape or ()) == 4
        is_picture = has_channels or "scale" in model.processing_options
        is_known = not feeding.is_scaling_open(model)
        return super().preparation(model) if is_picture and is_known else None

    def render(self, item: Picture, value: Arrays) -> Mapping[str, Rendering]:
        return {".npz": value}

    def describe(
        self, prediction: Prediction[Arrays], saved: Mapping[str, Path], one_of_many: bool
    ) -> list[str]:
        outputs = prediction.value
        name_width = max(map(len, outputs))
        dtype_width = max(len(str(array.dtype)) for array in outputs.values())
        rows = [
            f"{name:{name_width}}  {array.dtype!s:{dtype_width}}  {list(array.shape)}"
            for name, array in outputs.items()
        ]
        return rows + super().describe(prediction, saved, one_of_many)


TASK = ArraysTask()
