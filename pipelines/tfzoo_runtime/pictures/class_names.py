"""The names of a model's classes, and the colours in which they are drawn."""

from __future__ import annotations

import colorsys
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tfzoo_runtime.model import Description


def class_names(model: Description, first: int = 0) -> dict[int, str]:
    """Returns the names by number: the option `classes` counted from `first`, or the source's."""
    if given := model.processing_options.get("classes"):
        return dict(enumerate(map(str, given), first))
    return {int(number): name for number, name in model.facts.get("labels", {}).items()}


def name_of(number: int, names: dict[int, str]) -> str:
    return names.get(number, f"class {number}")


def colour_of(number: int) -> tuple[int, ...]:
    hue = number * 0.618 % 1  # the golden ratio keeps neighbours apart
    return tuple(int(255 * part) for part in colorsys.hsv_to_rgb(hue, 0.6, 1))
