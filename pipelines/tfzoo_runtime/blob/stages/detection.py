"""DetectionOutput, which decodes an SSD's boxes and selects among them.

It follows ngraph/detection_output.hpp. GT/stages/detection_output.cpp gives the parameters, and
its scratch buffer shows that decoded boxes are held in FP16.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from tfzoo_runtime.blob.file import NotEmulated, require
from tfzoo_runtime.blob.memory import widened
from tfzoo_runtime.blob.stages.kind import Kind, Operands, Step, Trace

_CORNER, _CENTRE_AND_SIZE, _CORNER_AND_SIZE = 1, 2, 3
_ROW = 7  # image, label, score, xmin, ymin, xmax, ymax


class _Settings(NamedTuple):
    classes: int
    shares_boxes: int
    background: int
    most_overlap: float
    candidates_per_class: int
    coding: int
    most_detections: int
    least_score: float
    variance_is_applied: int
    priors: int
    clips_before: int
    clips_after: int
    one_class_per_box: int
    image_width: int
    image_height: int
    normalised: int
    images: int
    least_objectness: float
    refines_priors: int


def decoded(offsets: np.ndarray, priors: np.ndarray) -> np.ndarray:
    """Returns the corners of boxes that are given as a shift and a log scale of their priors."""
    size = priors[..., 2:] - priors[..., :2]
    centre = priors[..., :2] + size * (0.5 + offsets[..., :2])
    half = np.exp(offsets[..., 2:]) * size / 2
    return np.concatenate([centre - half, centre + half], -1)


def suppress(boxes: np.ndarray, groups: np.ndarray, most_overlap: float, most: int) -> list[int]:
    """Returns the first `most` of the boxes that no earlier, kept box of their group overlaps."""
    areas = np.prod(np.maximum(boxes[:, 2:] - boxes[:, :2], 0), axis=1)
    members = {group: np.flatnonzero(groups == group) for group in np.unique(groups)}
    alive = np.ones(len(boxes), bool)
    kept: list[int] = []
    while len(kept) < most and alive.any():
        best = int(alive.argmax())
        kept.append(best)
        rivals = members[groups[best]]
        low = np.maximum(boxes[rivals, :2], boxes[best, :2])
        high = np.minimum(boxes[rivals, 2:], boxes[best, 2:])
        shared = np.prod(np.maximum(high - low, 0), axis=1)
        alive[rivals[shared / (areas[rivals] + areas[best] - shared) > most_overlap]] = False
        alive[best] = False
    return kept


def _boxes(offsets: np.ndarray, priors: np.ndarray, settings: _Settings) -> np.ndarray:
    """Returns `[priors, 1 or classes, 4]` corners."""
    corners, *variances = priors.reshape(-1, settings.priors, 1, 4)
    offsets = offsets.reshape(settings.priors, -1, 4)
    if not settings.variance_is_applied:
        offsets = offsets * variances[0]
    if settings.coding == _CENTRE_AND_SIZE:
        boxes = decoded(offsets, corners)
    elif settings.coding == _CORNER_AND_SIZE:
        boxes = corners + offsets * np.tile(corners[..., 2:] - corners[..., :2], 2)
    else:
        boxes = corners + offsets
    return widened((boxes.clip(0, 1) if settings.clips_before else boxes).astype(np.float16))


def _detections(boxes: np.ndarray, scores: np.ndarray, settings: _Settings) -> np.ndarray:
    """Returns one image's rows, by class and then best first, without the image's number."""
    by_class = scores.reshape(settings.priors, settings.classes).T
    most = None if settings.candidates_per_class < 0 else settings.candidates_per_class
    priors = np.argsort(-by_class, axis=1, kind="stable")[:, :most]
    labels = np.broadcast_to(np.arange(settings.classes)[:, None], priors.shape)
    values = by_class[labels, priors]
    eligible = (values > settings.least_score) & (labels != settings.background)
    # Only the best over all classes are kept, so suppression can stop once it has enough.
    order = np.argsort(-values[eligible], kind="stable")
    priors, labels, values = (array[eligible][order] for array in (priors, labels, values))
    corners = boxes[priors, 0 if settings.shares_boxes else labels]
    kept = np.array(suppress(corners, labels, settings.most_overlap, settings.most_detections), int)
    kept = kept[np.argsort(labels[kept], kind="stable")]
    corners = corners.clip(0, 1) if settings.clips_after else corners
    return np.column_stack([labels[kept], values[kept], corners[kept]])


def _prepare(operands: Operands) -> Step:
    settings = _Settings(*operands.parameters.unpack("3if3if9ifi"))
    if settings.one_class_per_box or settings.refines_priors or not settings.normalised:
        raise NotEmulated(
            "The blob's DetectionOutput is in the manner of MXNet or RefineDet, or works in "
            "pixels, which the emulator does not run. Compile the network up to that layer."
        )
    offsets, scores, priors, output = (tensor.array for tensor in operands.tensors(4))
    boxes_per_prior = 1 if settings.shares_boxes else settings.classes
    count = settings.images * settings.priors
    require(
        min(settings.images, settings.priors, settings.classes) > 0
        and (offsets.size, scores.size) == (count * boxes_per_prior * 4, count * settings.classes)
        and settings.coding in (_CORNER, _CENTRE_AND_SIZE, _CORNER_AND_SIZE)
        and settings.most_detections * _ROW <= output.size,
        "a DetectionOutput does not fit its tensors",
    )

    def compute(trace: Trace | None) -> np.ndarray:
        all_offsets, all_scores = (
            widened(array).reshape(settings.images, -1) for array in (offsets, scores)
        )
        if trace:
            trace.before_selection += [all_offsets, all_scores]
        rows = []
        for image in range(settings.images):
            boxes = _boxes(all_offsets[image], widened(priors[image % len(priors)]), settings)
            rows.append(np.insert(_detections(boxes, all_scores[image], settings), 0, image, 1))
        rows.append(np.array([[-1] + [0] * (_ROW - 1)]))  # ends the list, where there is room
        listed = np.concatenate(rows).reshape(-1)[: output.size]
        return np.pad(listed, (0, output.size - listed.size)).reshape(output.shape)

    return Step(compute, output)


KINDS = [Kind(37, "DetectionOutput", _prepare)]
