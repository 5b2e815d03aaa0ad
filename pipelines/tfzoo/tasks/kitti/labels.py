"""Renders detections as KITTI's label lines, and as a picture."""

import math
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageDraw

from tfzoo.tasks.kitti.boxes import corners, wrap
from tfzoo.tasks.kitti.frame import Frame, project

# One stroke through the corners that covers all twelve edges, and the cross that marks the front.
_EDGES = [0, 1, 2, 3, 0, 4, 5, 1, 5, 6, 2, 6, 7, 3, 7, 4]
_FRONT = [0, 5, 1, 4]
_NEAREST_DEPTH = 0.1


@dataclass(frozen=True)
class KittiDetection:
    name: str
    score: float
    box: np.ndarray
    pixels_high: float = math.inf  # in the camera's picture


def label_line(detection: KittiDetection, frame: Frame) -> str:
    x, y, z, length, width, height, yaw = detection.box
    pixels = _pixels_in_view(detection.box, frame)
    seen_at = wrap(yaw - np.arctan2(x, z))
    numbers = [seen_at, *pixels.min(axis=0), *pixels.max(axis=0), height, width, length, x, y, z]
    columns = " ".join(f"{number:.2f}" for number in [*numbers, yaw])
    # -1 is KITTI's "unknown" for truncation and occlusion.
    return f"{detection.name} -1 -1 {columns} {detection.score:.4f}"


def draw(detections: list[KittiDetection], frame: Frame) -> Image.Image:
    picture = Image.fromarray(frame.image)
    pen = ImageDraw.Draw(picture)
    for detection in detections:
        pixels = _pixels(detection.box, frame)
        pen.line(pixels[_FRONT].ravel().tolist(), fill="yellow")
        pen.line(pixels[_EDGES].ravel().tolist(), fill="lime", width=2)
        caption = f"{detection.name} {detection.score:.2f}"
        pen.text(tuple(pixels.min(axis=0) - [0, 12]), caption, fill="lime")
    return picture


def pixels_high(box: np.ndarray, frame: Frame) -> float:
    return float(np.ptp(_pixels_in_view(box, frame)[:, 1]))


def _pixels_in_view(box: np.ndarray, frame: Frame) -> np.ndarray:
    return _pixels(box, frame).clip(0, frame.image.shape[1::-1])


def _pixels(box: np.ndarray, frame: Frame) -> np.ndarray:
    points = corners(box[None])[0]
    # A corner behind the camera would land on the wrong side of the image.
    points[:, 2] = np.maximum(points[:, 2], _NEAREST_DEPTH)
    return project(points, frame.camera)
