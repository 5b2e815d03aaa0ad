"""The two stages that Model Optimizer puts between the halves of a Faster R-CNN."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from tfzoo_runtime.blob.file import NotEmulated, Reader, require
from tfzoo_runtime.blob.memory import widened
from tfzoo_runtime.blob.stages.detection import decoded, suppress
from tfzoo_runtime.blob.stages.kind import Kind, Operands, Step, Trace, require_shape

_BILINEAR = 1
_CAFFE = (
    "The blob holds a Faster R-CNN in the manner of Caffe, which the emulator does not run. "
    "Compile its two networks apart."
)


class _Settings(NamedTuple):
    """The parameters of GT/stages/proposal.cpp."""

    stride: int
    base_size: int
    least_size: int
    candidates: int
    most_proposals: int
    most_overlap: float
    least_score: float  # no reference uses it, so neither does the emulator
    size_scale: float
    shift_scale: float
    pixel_offset: float
    clips_anchors: int
    clips_before: int
    clips_after: int
    normalises: int
    centres_anchors: int
    rounds_ratios: int
    y_first: int


def _read_floats(reader: Reader) -> np.ndarray:
    return np.frombuffer(reader.take(4 * reader.word()), "<f4")


def _anchors(
    settings: _Settings, scales: np.ndarray, ratios: np.ndarray, plane: tuple[int, ...]
) -> np.ndarray:
    """Returns the corners of every anchor, by row, column, ratio and scale."""
    first = settings.base_size / np.sqrt(ratios)
    sides = np.stack([np.outer(first, scales), np.outer(first * ratios, scales)], -1)
    centres = np.moveaxis(np.indices(plane), 0, -1).reshape(-1, 1, 2) * settings.stride
    half = sides.reshape(-1, 2) / 2
    return np.concatenate([centres - half, centres + half], -1).reshape(-1, 4).astype(np.float32)


def _proposal(operands: Operands) -> Step:
    """It follows ngraph/proposal.hpp, with that file's settings for TensorFlow."""
    settings = _Settings(*operands.parameters.unpack("5i5f7I"))
    scales, ratios = _read_floats(operands.parameters), _read_floats(operands.parameters)
    if settings.pixel_offset or settings.rounds_ratios or not settings.y_first:
        raise NotEmulated(_CAFFE)
    without_scores = Operands(operands.parameters, operands.listed[:2] + operands.listed[3:])
    objectness, target, deltas, image = without_scores.tensors(4)
    require(operands.listed[2] is None, "a Proposal has an output that the emulator lacks")
    (all_scores,), (all_offsets,) = objectness.arranged("NCHW"), deltas.arranged("NCHW")
    count, plane = len(scales) * len(ratios), all_scores.shape[1:]
    require_shape(all_scores, (2 * count, *plane))
    require_shape(all_offsets, (4 * count, *plane))
    require_shape(target.array, (settings.most_proposals, 5))
    anchors = _anchors(settings, scales, ratios, plane)
    divisors = np.array([settings.shift_scale] * 2 + [settings.size_scale] * 2, np.float32)

    def compute(trace: Trace | None) -> np.ndarray:
        if trace:
            trace.before_selection += [widened(all_scores), widened(all_offsets)]
        height, width, scale = widened(image.array).reshape(-1)[:3]
        limits = np.array([height, width] * 2)
        scores = widened(all_scores[count:]).transpose(1, 2, 0).reshape(-1)
        offsets = widened(all_offsets).transpose(1, 2, 0).reshape(-1, 4) / divisors
        boxes = decoded(offsets, anchors.clip(0, limits) if settings.clips_anchors else anchors)
        boxes = boxes.clip(0, limits) if settings.clips_before else boxes
        scores = scores * (boxes[:, 2:] - boxes[:, :2] >= settings.least_size * scale).all(1)
        boxes = boxes[np.argsort(-scores, kind="stable")[: settings.candidates]]
        one_group = np.zeros(len(boxes), int)
        boxes = boxes[suppress(boxes, one_group, settings.most_overlap, settings.most_proposals)]
        boxes = boxes.clip(0, limits) if settings.clips_after else boxes
        rows = np.zeros(target.array.shape, np.float32)
        rows[: len(boxes), 1:] = boxes / limits if settings.normalises else boxes
        rows[len(boxes) : len(boxes) + 1, 0] = -1  # ends the list, where there is room
        return rows

    return Step(compute, target.array)


def _crop(operands: Operands) -> Step:
    """It follows the bilinear half of refROIPooling: a sample outside the image is zero."""
    if operands.parameters.unpack("2IfI")[-1] != _BILINEAR:
        raise NotEmulated(_CAFFE)
    source, target, regions = operands.tensors(3)
    (image,), output = source.arranged("NCHW"), target.arranged("NCHW")
    require_shape(regions.array, (len(output), 5))
    require(len(image) == output.shape[1], "a crop changes its channels")

    def sampled(values: np.ndarray, axis: int, start: float, end: float) -> np.ndarray:
        last = values.shape[axis] - 1
        places = np.nan_to_num(np.linspace(start, end, output.shape[axis + 1]) * last)
        along = [-1] + [1] * (2 - axis)
        inside = ((places >= 0) & (places <= last)).reshape(along)
        low = places.clip(0, last).astype(int)
        share = np.float32(places - low).reshape(along)
        before, after = values.take(low, axis), values.take(low + 1, axis, mode="clip")
        return (before + (after - before) * share) * inside

    def compute(_: Trace | None) -> np.ndarray:
        features = widened(image)
        return np.stack(
            [
                sampled(sampled(features, 1, top, bottom), 2, left, right)
                for _, left, top, right, bottom in regions.array.tolist()
            ]
        )

    return Step(compute, output)


KINDS = [Kind(64, "Proposal", _proposal), Kind(65, "ROIPooling", _crop)]
