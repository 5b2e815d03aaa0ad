"""The objects that a detector finds in a picture, and how they are drawn."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from tfzoo_runtime.chain import Arrays
from tfzoo_runtime.detection_outputs import missing_roles, output_roles
from tfzoo_runtime.errors import TfzooError
from tfzoo_runtime.pictures.class_names import colour_of, name_of

MIN_SCORE = 0.3  # from which a detection is shown, unless the option `min_score` says otherwise


@dataclass(frozen=True)
class Detection:
    number: int  # of its class
    label: str
    score: float
    corners: tuple[float, ...]  # left, top, right, bottom, in the picture's pixels
    mask: np.ndarray | None  # covers the box

    @property
    def box(self) -> tuple[int, int, int, int]:
        """The corners in whole pixels."""
        left, top, right, bottom = map(round, self.corners)
        return left, top, right, bottom

    def __str__(self) -> str:
        left, top, right, bottom = self.box
        return f"{self.score:.3f}  {self.label}  x {left}-{right}  y {top}-{bottom}"

    def covered(self, size: tuple[int, int]) -> np.ndarray:
        """Returns which pixels of a picture of this width and height the mask covers."""
        left, top, right, bottom = self.box
        covered = np.zeros(size[::-1], bool)
        if self.mask is not None and right > left and bottom > top:
            soft = Image.fromarray(self.mask.astype(np.float32))
            inside = soft.resize((right - left, bottom - top), Image.Resampling.BILINEAR)
            covered[top:bottom, left:right] = np.asarray(inside) > 0.5
        return covered


@dataclass(frozen=True)
class Detections:
    """One picture's detections, best first, and the score that makes one worth showing."""

    all: list[Detection]
    min_score: float
    size: tuple[int, int]  # the picture's width and height

    @property
    def confident(self) -> list[Detection]:
        return [detection for detection in self.all if detection.score >= self.min_score]


def detections_in(batch: Arrays, size: tuple[int, int], names: dict[int, str]) -> list[Detection]:
    """Returns those of the first picture, which has this width and height."""
    if (roles := output_roles(batch)) is None:
        raise TfzooError(
            f"This result has no {missing_roles(batch)[0]}, so there are no boxes to draw. "
            "Convert it with the family's own model.outputs, or give an .npz of inputs."
        )
    outputs = {name: value[0] for name, value in batch.items()}
    x_first = np.nan_to_num(outputs[roles.boxes][:, [1, 0, 3, 2]]).clip(0, 1)
    corners = x_first * (size * 2)
    classes = outputs[roles.classes][: int(outputs[roles.count])]
    return [
        Detection(
            number,
            name_of(number, names),
            float(outputs[roles.scores][index]),
            tuple(corners[index].tolist()),
            outputs[roles.masks][index] if roles.masks else None,
        )
        for index, number in enumerate(map(int, classes))
    ]


def draw(picture: Image.Image, detections: list[Detection]) -> Image.Image:
    """Returns a copy of the picture with the boxes, labels and masks on it."""
    canvas = picture.convert("RGB")
    pen = ImageDraw.Draw(canvas)
    line = max(1, min(canvas.size) // 200)
    font = ImageFont.load_default(max(10, 7 * line))
    for detection in reversed(detections):  # the best ends up on top
        left, top, _, _ = detection.box
        colour = colour_of(detection.number)
        if detection.mask is not None:
            tint = detection.covered(canvas.size).astype(np.uint8) * 128
            canvas.paste(colour, mask=Image.fromarray(tint))
        pen.rectangle(detection.box, outline=colour, width=line)
        text, corner = f"{detection.label} {detection.score:.2f}", (left + line, top)
        pen.rectangle(pen.textbbox(corner, text, font), fill=colour)
        pen.text(corner, text, fill="black", font=font)
    return canvas
