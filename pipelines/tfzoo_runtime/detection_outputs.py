"""Which of a detector's outputs is which."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from tfzoo_runtime.roles import by_role

_NEEDED = ("detection_boxes", "detection_scores", "detection_classes", "num_detections")


@dataclass(frozen=True)
class OutputRoles:
    """The tensors' names. Each tensor but `count` has a row for each detection of each image."""

    boxes: str
    scores: str
    classes: str
    count: str
    masks: str | None
    extras: tuple[str, ...]  # all further `detection_*` outputs, the masks among them


def missing_roles(outputs: Iterable[str]) -> list[str]:
    """Returns the outputs that a list of detections needs, and that are not among these."""
    found = by_role(outputs)
    return [role for role in _NEEDED if role not in found]


def output_roles(outputs: Iterable[str]) -> OutputRoles | None:
    """Returns the outputs by role, or None if they make no whole list of detections."""
    found = by_role(outputs)
    if missing_roles(found):
        return None
    boxes, scores, classes, count = (found.pop(role) for role in _NEEDED)
    extras = tuple(name for role, name in found.items() if role.startswith("detection_"))
    return OutputRoles(boxes, scores, classes, count, found.get("detection_masks"), extras)
