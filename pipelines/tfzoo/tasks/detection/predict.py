"""Detect objects in pictures: list them, and draw their boxes, labels and masks."""

import colorsys
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from tfzoo import console
from tfzoo.errors import TfzooError
from tfzoo.ports import Input
from tfzoo.tasks.files import destination, read_image

if TYPE_CHECKING:
    from tfzoo.runtime import Model

_MIN_SCORE = 0.3
_OUTPUTS = ("detection_boxes", "detection_scores", "detection_classes", "num_detections")


@dataclass(frozen=True)
class Detection:
    number: int  # of its class
    label: str
    score: float
    box: tuple[int, int, int, int]  # left, top, right, bottom, in the picture's pixels
    mask: np.ndarray | None  # covers the box


def predict(model: "Model", files: list[Path], out: Path | None) -> None:
    least = model.processing_options.get("min_score", _MIN_SCORE)
    for file in files:
        picture = read_image(file)
        everything = detect(model, picture)
        found = [detection for detection in everything if detection.score >= least]
        path = destination(file, out, ".png")
        draw(picture, found).save(path)
        console.say(f"{file}: {len(found)} with a score of {least:g} or more, drawn in {path}")
        for detection in found:
            left, top, right, bottom = detection.box
            console.say(
                f"  {detection.score:.3f}  {detection.label}  x {left}-{right}  y {top}-{bottom}"
            )
        if everything and not found:
            console.say(f"  The best is {everything[0].label}, at {everything[0].score:.3f}.")


def detect(model: "Model", picture: Image.Image) -> list[Detection]:
    """Best first. A result of a fixed size gets the picture stretched to it."""
    port = model.inputs[0]
    _, height, width, _ = port.shape or [-1] * 4
    size = (width if width > 0 else picture.width, height if height > 0 else picture.height)
    pixels = np.asarray(picture.resize(size, Image.Resampling.BILINEAR))[None]
    outputs = {
        name.rpartition("/")[2].partition(":")[0]: value[0]
        for name, value in model({port.tensor: pixels}).items()
    }
    if missing := [name for name in _OUTPUTS if name not in outputs]:
        raise TfzooError(
            f"This result has no {missing[0]}, so there are no boxes to draw. "
            "Convert it with the family's own model.outputs, or give an .npz of inputs."
        )
    boxes, scores, classes, count = (outputs[name] for name in _OUTPUTS)
    corners = np.rint(boxes[:, [1, 0, 3, 2]].clip(0, 1) * (picture.size * 2)).astype(int)
    labels, masks = model.facts.get("labels", {}), outputs.get("detection_masks")
    return [
        Detection(
            number,
            labels.get(str(number), f"class {number}"),
            float(scores[index]),
            tuple(corners[index].tolist()),
            None if masks is None else masks[index],
        )
        for index, number in enumerate(map(int, classes[: int(count)]))
    ]


def draw(picture: Image.Image, detections: list[Detection]) -> Image.Image:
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


def make_inputs(
    inputs: list[Input], rng: np.random.Generator, options: dict[str, Any]
) -> dict[str, np.ndarray]:
    """Coloured shapes on a shaded ground. In noise, a trained detector finds nothing to compare."""
    return {
        port.tensor: np.stack([_shapes(rng, *shape[1:3]) for _ in range(max(shape[0], 1))])
        for port in inputs
        if port.dtype == "uint8" and len(shape := _static(port)) == 4 and shape[3] == 3
    }


def _static(port: Input) -> list[int]:
    shapes = (port.shape or [], port.device_shape or [])
    return next((shape for shape in shapes if min(shape[1:], default=0) > 0), [])


def _shapes(rng: np.random.Generator, height: int, width: int) -> np.ndarray:
    ground = Image.fromarray(rng.integers(64, 192, (4, 4, 3), np.uint8))
    canvas = ground.resize((width, height), Image.Resampling.BICUBIC)
    pen = ImageDraw.Draw(canvas)
    for index in range(6):
        centre, half = rng.uniform(0.1, 0.9, 2), rng.uniform(0.08, 0.2, 2)
        box = (np.concatenate([centre - half, centre + half]) * (canvas.size * 2)).tolist()
        (pen.ellipse if index % 2 else pen.rectangle)(box, tuple(rng.integers(0, 256, 3).tolist()))
    # Grain keeps neighbouring boxes from tying.
    return (np.asarray(canvas) + rng.normal(0, 8, (height, width, 3))).clip(0, 255).astype(np.uint8)
