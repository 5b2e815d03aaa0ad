"""Synthetic pictures. In mere noise, a trained detector finds nothing to compare."""

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw

from tfzoo_runtime.ports import Input


def make_pictures(inputs: Sequence[Input], rng: np.random.Generator) -> dict[str, np.ndarray]:
    """Returns a batch of pictures for each input that takes colour bytes of a known size."""
    pictures = {}
    for port in inputs:
        shape = _sized_shape(port)
        if port.dtype == "uint8" and len(shape) == 4 and shape[3] == 3:
            batch, height, width, _ = shape
            scenes = [_scene(rng, height, width) for _ in range(max(batch, 1))]
            pictures[port.tensor] = np.stack(scenes)
    return pictures


def _sized_shape(port: Input) -> list[int]:
    """Returns a shape of the input in which at most the batch is open, or else an empty one."""
    shapes = (port.shape or [], port.device_shape or [])
    return next((shape for shape in shapes if min(shape[1:], default=0) > 0), [])


def _scene(rng: np.random.Generator, height: int, width: int) -> np.ndarray:
    """Returns coloured shapes on a shaded ground."""
    ground = Image.fromarray(rng.integers(64, 192, (4, 4, 3), np.uint8))
    canvas = ground.resize((width, height), Image.Resampling.BICUBIC)
    pen = ImageDraw.Draw(canvas)
    for index in range(6):
        centre, half = rng.uniform(0.1, 0.9, 2), rng.uniform(0.08, 0.2, 2)
        box = (np.concatenate([centre - half, centre + half]) * (canvas.size * 2)).tolist()
        (pen.ellipse if index % 2 else pen.rectangle)(box, tuple(rng.integers(0, 256, 3).tolist()))
    # Grain keeps neighbouring boxes from tying.
    return (np.asarray(canvas) + rng.normal(0, 8, (height, width, 3))).clip(0, 255).astype(np.uint8)
