"""What is known to be true of a sample, in terms that belong to no file format."""

from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias


@dataclass(frozen=True)
class ClassLabel:
    """The one class of a sample, by its number or else by its name."""

    value: int | str
    among: tuple[str, ...] = ()  # all names of the data, sorted


@dataclass(frozen=True)
class PixelLabels:
    """The class of each pixel."""

    numbers: Any  # an array of integers, as height by width


class LabelledObject(NamedTuple):
    """One object in a picture. Its class has a name, a number, or both."""

    name: str | None
    number: int | None
    box: tuple[float, ...]  # left, top, width and height, in pixels
    outline: Any = None  # COCO's polygons or run lengths, or the bytes of a PNG mask
    crowd: bool = False  # many objects in one box
    difficult: bool = False  # it need not be found


@dataclass(frozen=True)
class Objects:
    """The objects in a picture."""

    size: tuple[int, int] | None  # the width and height that the labels were made for
    items: list[LabelledObject]


@dataclass(frozen=True)
class Transcript:
    """What is said in a recording."""

    text: str


class KittiObject(NamedTuple):
    """One line of a KITTI label file."""

    name: str
    truncation: float
    occlusion: float
    pixels_high: float
    box: tuple[float, ...]  # x, y and z of the bottom's centre, length, width, height and yaw


@dataclass(frozen=True)
class KittiObjects:
    """The objects in a KITTI frame."""

    items: list[KittiObject]


Labels: TypeAlias = ClassLabel | PixelLabels | Objects | Transcript | KittiObjects
