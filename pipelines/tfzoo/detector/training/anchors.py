"""The anchors that an `anchor_generator` in `pipeline.config` describes."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np

from tfzoo.detector.boxes import from_centres
from tfzoo.detector.textproto import Message
from tfzoo.detector.training.pipeline import Resizing, Size, one_of


def make_anchors(generator: Message, grids: list[Size], resizing: Resizing) -> list[np.ndarray]:
    """Returns each feature map's anchors, cell by cell and row by row."""
    kind, options = one_of(generator, "anchor generator", *_GENERATORS)
    return list(_GENERATORS[kind](options, grids, resizing))


def _tiled(
    grid: Size, kinds: list[tuple[float, float]], base: Any, stride: Any, offset: Any
) -> np.ndarray:
    """Returns a grid's anchors. `kinds` are the scale and aspect ratio of each in a cell."""
    scales, ratios = np.reshape(kinds, (-1, 2)).T
    sizes = np.stack([scales / np.sqrt(ratios), scales * np.sqrt(ratios)], -1) * base
    centres = np.indices(grid).reshape(2, -1).T * stride + offset
    return from_centres(*np.broadcast_arrays(centres[:, None], sizes)).reshape(-1, 4)


def _grid(options: Message, grids: list[Size], resizing: Resizing) -> Iterator[np.ndarray]:
    def pair(suffix: str, default: int) -> list[int]:
        return [options.get(f"{side}{suffix}", default) for side in ("height", "width")]

    ratios, scales = options.all("aspect_ratios", float), options.all("scales", float)
    kinds = [(scale, ratio) for ratio in ratios for scale in scales]
    yield _tiled(grids[0], kinds, pair("", 256), pair("_stride", 16), pair("_offset", 0))


def _ssd(options: Message, grids: list[Size], resizing: Resizing) -> Iterator[np.ndarray]:
    image = np.array(resizing.padded, float)

    def per_layer(name: str) -> list[np.ndarray]:
        sides = (options.all(f"{side}_{name}", int) for side in ("height", "width"))
        return [np.array(pair) / image for pair in zip(*sides, strict=False)]

    ends = options.get("min_scale", 0.2), options.get("max_scale", 0.95)
    scales = options.all("scales", float) or np.linspace(*ends, options.get("num_layers", 6))
    base = [options.get(f"base_anchor_{side}", 1.0) for side in ("height", "width")]
    between = options.get("interpolated_scale_aspect_ratio", 1.0)
    strides = per_layer("stride") or [1 / np.array(grid) for grid in grids]
    offsets = per_layer("offset") or [stride / 2 for stride in strides]
    layers = zip(grids, pairwise([*scales, 1.0]), strides, offsets, strict=False)
    for layer, (grid, (scale, following), stride, offset) in enumerate(layers):
        kinds = [(scale, ratio) for ratio in options.all("aspect_ratios", float)]
        if between > 0:
            kinds.append((np.sqrt(scale * following), between))
        if layer == 0 and options.get("reduce_boxes_in_lowest_layer", True):
            kinds = [(0.1, 1.0), (scale, 2.0), (scale, 0.5)]
        yield _tiled(grid, kinds, base * (image.min() / image), stride, offset)


def _multiscale(options: Message, grids: list[Size], resizing: Resizing) -> Iterator[np.ndarray]:
    image = np.array(resizing.padded, float)
    steps = options.get("scales_per_octave", 2)
    ratios = options.all("aspect_ratios", float)
    kinds = [(2 ** (step / steps), ratio) for ratio in ratios for step in range(steps)]
    unit = np.tile(image, 2) if options.get("normalize_coordinates", True) else 1
    levels = range(options.get("min_level", 3), options.get("max_level", 7) + 1)
    for level, grid in zip(levels, grids, strict=False):
        stride = 2**level
        # The API can test whether the stride divides the size only where that is fixed.
        offset = np.where(resizing.varies | (image % stride == 0), stride / 2, 0)
        yield _tiled(grid, kinds, stride * options.get("anchor_scale", 4.0), stride, offset) / unit


_GENERATORS = {
    "ssd_anchor_generator": _ssd,
    "multiscale_anchor_generator": _multiscale,
    "grid_anchor_generator": _grid,
}
