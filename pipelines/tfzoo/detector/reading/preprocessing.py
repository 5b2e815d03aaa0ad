"""Finds what a detector does to the image before its first layer."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from tfzoo.detector.errors import NotUnderstood
from tfzoo.detector.reading.tracer import Tracer
from tfzoo.graph import Node, Tensor, op_kinds
from tfzoo.graph.interpreter import evaluate

_ARITHMETIC = op_kinds.ADDS | op_kinds.DIVISIONS | {"Sub", "Mul"}
_MOVES = (
    op_kinds.IDENTITIES
    | op_kinds.SWITCHES
    | op_kinds.MERGES
    | op_kinds.RESHAPES
    | {"Cast", "Pack", "Unpack", "StridedSlice"}
)
_PADS = op_kinds.named("Pad PadV2")
_METHODS = ("ResizeBilinear", "ResizeNearestNeighbor")


@dataclass(frozen=True)
class Resize:
    """How the image is resampled, in the terms of TensorFlow's resize ops."""

    op: str
    align_corners: bool
    half_pixel_centers: bool
    to_fixed_size: bool  # the new size does not depend on the image's

    @property
    def bilinear(self) -> bool:
        """A description's resize is otherwise by the nearest pixel."""
        return self.op == "ResizeBilinear"


@dataclass(frozen=True)
class Preprocessing:
    """The image is resized, padded at the bottom and right, and made `pixel * gain + offset`."""

    result: str  # the source's tensor that holds the outcome
    resize: Resize | None
    resized: tuple[int, ...]  # height and width
    padded: tuple[int, ...]
    gain: np.ndarray  # for each channel
    offset: np.ndarray
    padding: np.ndarray  # the colour of the padding, before gain and offset

    @property
    def takes_any_size(self) -> bool:
        return self.resize is not None and self.resize.to_fixed_size


def resize_of(tracer: Tracer, image: Tensor) -> Node | None:
    """Returns the resize that the image goes through, in the arms that its shape selects."""
    kinds = _MOVES | _ARITHMETIC | op_kinds.RESIZES
    near = tracer.graph.descendants([image], through=lambda node: node.op in kinds)
    resizes = [node for node in near if node.op in op_kinds.RESIZES and tracer.varies(node.out())]
    if len(resizes) > 1:
        raise NotUnderstood("the image is resized more than once")
    return resizes[0] if resizes else None


def read_preprocessing(tracer: Tracer, image: Tensor) -> Preprocessing:
    """Returns what happens to the image, or raises NotUnderstood."""
    resize = resize_of(tracer, image)
    if resize is not None and resize.op not in _METHODS:
        raise NotUnderstood(
            f"the image goes through {resize.op}, which other runtimes do differently"
        )
    start = image if resize is None else resize.out()
    result, (gain, offset, border) = _last_measurable(tracer, start)
    if resize is not None:  # since 2020 an SSD normalises first, which comes to the same
        first_gain, first_offset, _ = _measure(tracer, image, resize.inputs[0])
        gain, offset = first_gain * gain, first_offset * gain + offset
    resized, padded = tracer.shape(start)[1:3], tracer.shape(result)[1:3]
    padding = (border - offset) / gain
    resampling = _resampling(resize) if resize is not None else None
    return Preprocessing(str(result), resampling, resized, padded, gain, offset, padding)


def _resampling(resize: Node) -> Resize:
    return Resize(
        op=resize.op,
        align_corners=bool(resize.attr("align_corners")),
        half_pixel_centers=bool(resize.attr("half_pixel_centers")),
        to_fixed_size=evaluate(resize.inputs[1]) is not None,
    )


def _measure(tracer: Tracer, start: Tensor, end: Tensor) -> tuple[np.ndarray, ...]:
    """Returns the gain and offset from `start` to `end`, and the last pixel of a black image."""
    shape = tracer.shape(start)

    def through(pixels: np.ndarray | int) -> np.ndarray:
        given = np.broadcast_to(np.asarray(pixels, np.float32), shape)
        return tracer.probe({start: given}).value(end)[0]

    black, white = through(0), through(255)
    offset, gain = black[0, 0], (white[0, 0] - black[0, 0]) / 255
    pixels = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    expected = np.broadcast_to(black[-1, -1], black.shape).copy()
    expected[: shape[1], : shape[2]] = pixels[0] * gain + offset
    if not gain.all() or not np.allclose(through(pixels), expected, atol=1e-3):
        raise NotUnderstood(f"{end} is not the image resized, padded and normalised")
    return gain, offset, black[-1, -1]


def _last_measurable(tracer: Tracer, start: Tensor) -> tuple[Tensor, tuple[np.ndarray, ...]]:
    """Returns where the preprocessing ends, with its measures.

    A step that it cannot describe, such as a swap of the channels, is left to the layers.
    """
    first, *others = _whole_images(tracer, start)
    for image in reversed(others):
        with suppress(NotUnderstood):
            return image, _measure(tracer, start, image)
    return first, _measure(tracer, start, first)


def _whole_images(tracer: Tracer, start: Tensor) -> list[Tensor]:
    """Returns the whole images before the layers, in the order in which they are computed.

    Padding belongs to the layers if it follows arithmetic, or adds to the top or the left.
    """
    graph = tracer.graph

    def passes(kinds: frozenset[str], node: Node) -> bool:
        return node.op in kinds and any(map(tracer.varies, node.inputs))

    def pads_the_end(node: Node) -> bool:
        return passes(_PADS, node) and not tracer.value(node.inputs[1])[:, 0].any()

    shaped = graph.descendants([start], through=lambda n: passes(_MOVES, n) or pads_the_end(n))
    scaled = graph.descendants(shaped, through=lambda n: passes(_MOVES | _ARITHMETIC, n))
    return [
        node.out()
        for node in graph.ancestors(scaled, stop=lambda node: node is start.node)
        if node in scaled and tracer.varies(node.out()) and len(tracer.shape(node.out())) == 4
    ]
