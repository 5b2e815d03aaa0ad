"""The task of a model that gives each pixel a class."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from tfzoo.tasks.base import Arrays, Prediction, Rendering
from tfzoo.tasks.pictures.task import Picture, PictureTask
from tfzoo_runtime.pictures.chosen_output import chosen_output
from tfzoo_runtime.pictures.class_names import class_names, colour_of, name_of
from tfzoo_runtime.pictures.feeding import fed_ports
from tfzoo_runtime.pictures.layout import Layout

if TYPE_CHECKING:
    from tfzoo_runtime import Model

_PALETTE_SIZE = 256


@dataclass(frozen=True)
class Mask:
    """The class of each pixel."""

    numbers: np.ndarray  # height by width
    count: int | None  # of the model's classes; None where it gives only their numbers
    names: dict[int, str]

    def resized(self, size: tuple[int, int]) -> np.ndarray:
        """Returns the numbers at another width and height."""
        picture = Image.fromarray(self.numbers.astype(np.int32))
        return np.asarray(picture.resize(size, Image.Resampling.NEAREST))

    def shares(self) -> dict[int, float]:
        """Returns the share of the picture that each class covers, largest first."""
        numbers, counts = np.unique(self.numbers, return_counts=True)
        order = np.argsort(-counts, kind="stable")
        return {int(numbers[each]): float(counts[each] / self.numbers.size) for each in order}


class SegmentationTask(PictureTask[Mask]):
    suffixes = (".png",)
    options = ("mean", "scale", "range", "channels", "classes", "min_score", "output")

    def decode(self, model: "Model", outputs: Arrays, item: Picture) -> Mask:
        """Returns the mask, at the size of the picture where one was given."""
        output, are_logits = chosen_output(model, outputs, _is_a_map, "the classes of pixels")
        layout = Layout.of(fed_ports(model)[0].shape)
        scores = np.atleast_3d(output if layout and layout.batch is None else output[0])
        if layout and layout.channels_first and output.ndim == 4:
            scores = scores.transpose(1, 2, 0)
        count = scores.shape[2]
        if count > 1:
            mask = Mask(scores.argmax(axis=2), count, class_names(model))
        elif output.dtype.kind == "f":
            least = model.processing_options.get("min_score", 0.5)
            chances = 0.5 + np.tanh(scores / 2) / 2 if are_logits else scores
            mask = Mask((chances[..., 0] >= least).astype(int), 2, class_names(model))
        else:
            mask = Mask(scores[..., 0].astype(int), None, class_names(model))
        if isinstance(item, Image.Image):
            return Mask(mask.resized(item.size), mask.count, mask.names)
        return mask

    def render(self, item: Picture, value: Mask) -> Mapping[str, Rendering]:
        """Returns a picture with a palette, so that each pixel's value is its class."""
        picture = Image.fromarray((value.numbers % _PALETTE_SIZE).astype(np.uint8))
        colours = [(0, 0, 0), *map(colour_of, range(1, _PALETTE_SIZE))]
        picture.putpalette([part for colour in colours for part in colour])
        return {".png": picture}

    def describe(
        self, prediction: Prediction[Mask], saved: Mapping[str, Path], one_of_many: bool
    ) -> list[str]:
        mask = prediction.value
        shares = (f"{name_of(n, mask.names)} {share:.1%}" for n, share in mask.shares().items())
        return [f"{prediction.files[0]}: {', '.join(shares)}; drawn in {saved['.png']}"]

    def to_json(self, value: Mask) -> object:
        return [
            {"class": number, "label": name_of(number, value.names), "share": share}
            for number, share in value.shares().items()
        ]


TASK = SegmentationTask()


def _is_a_map(output: np.ndarray) -> bool:
    return output.ndim in (3, 4) and sum(size > 1 for size in output.shape) >= 2
