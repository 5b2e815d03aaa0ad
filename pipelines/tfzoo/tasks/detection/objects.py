"""The objects that a detector finds in a picture, and how they are drawn."""

import colorsys
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from tfzoo.errors import TfzooError
from tfzoo.tasks.detection.outputs import missing_roles, output_roles
from tfzoo.tasks.files import stretched

if TYPE_CHECKING:
    from tfzoo.runtime import Model


@dataclass(frozen=True)
class Detection:
    number: int  # of its class
    label: str
    score: float
    box: tuple[int, int, int, int]  # left, top, right, bottom, in the picture's pixels
    mask: np.ndarray | None  # covers the box


def detect(model: "Model", picture: Image.Image) -> list[Detection]:
    """Returns all detections, best first. A result of a fixed size gets the picture stretched."""
    port = model.inputs[0]
    _, height, width, _ = port.shape or [-1] * 4
    batch = model({port.tensor: stretched(picture, height, width)[None]})
    if (roles := output_roles(batch)) is None:
        raise TfzooError(
            f"This result has no {missing_roles(batch)[0]}, so there are no boxes to draw. "
            "Convert it with the family's own model.outputs, or give an .npz of inputs."
        )
    outputs = {name: value[0] for name, value in batch.items()}
    x_first = outputs[roles.boxes][:, [1, 0, 3, 2]].clip(0, 1)
    corners = np.rint(x_first * (picture.size * 2)).astype(int)
    classes = outputs[roles.classes][: int(outputs[roles.count])]
    labels = model.facts.get("labels", {})
    return [
        Detection(
            number,
            labels.get(str(number), f"class {number}"),
            float(outputs[roles.scores][index]),
            tuple(corners[index].tolist()),
            outputs[roles.masks][index] if roles.masks else None,
        )
        for index, number in enumerate(map(int, classes))
    ]


def draw(picture: Image.Image, detections: list[Detection]) -> Image.Image:
    """Returns a copy of the picture with the boxes, labels and masks on it."""
    canvas = picture.copy()
    pen = ImageDraw.Draw(canvas)
    line = max(1, min(canvas.size) // 200)
    font = ImageFont.load_default(max(10, 7 * line))
    for detection in reversed(detections):  # the best ends up on top
        left, top, right, bottom = detection.box
        hue = detection.number * 0.618 % 1  # the golden ratio keeps neighbours apart
        colour = tuple(int(255 * part) for part in colorsys.hsv_to_rgb(hue, 0.6, 1))
        if detection.mask is not None and right > left and bottom > top:
            soft = Image.fromarray(detection.mask.astype(np.float32))
            inside = np.asarray(soft.resize((right - left, bottom - top))) > 0.5
            canvas.paste(colour, detection.box, Image.fromarray(inside.astype(np.uint8) * 128))
        pen.rectangle(detection.box, outline=colour, width=line)
        text, corner = f"{detection.label} {detection.score:.2f}", (left + line, top)
        pen.rectangle(pen.textbbox(corner, text, font), fill=colour)
        pen.text(corner, text, fill="black", font=font)
    return canvas
