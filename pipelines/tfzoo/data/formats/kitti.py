"""The folders of KITTI's object set."""

import math
from collections.abc import Sequence
from pathlib import Path

from tfzoo.data.formats.base import Example, Format, read_text
from tfzoo.records.labels import KittiObject, KittiObjects
from tfzoo_runtime.errors import TfzooError

CLOUDS = "velodyne"
_LABELS = "label_2"
_SENSORS = {"image_2": ".png", CLOUDS: ".bin", "calib": ".txt", "planes": ".txt"}
_NUMBERS_A_LINE = 14  # a prediction has its score after them


class KittiFolders(Format):
    """A frame is known by any of its files, so that one which lacks a file is named."""

    title = "KITTI's folders"

    def __init__(self, root: Path) -> None:
        self._root = root
        self._suffixes = _SENSORS | ({_LABELS: ".txt"} if (root / _LABELS).is_dir() else {})
        files = (
            file
            for folder in ("image_2", CLOUDS)
            for file in (root / folder).glob(f"[!.]*{_SENSORS[folder]}")
        )
        self._frames = sorted({file.stem for file in files})

    def __len__(self) -> int:
        return len(self._frames)

    def example(self, number: int) -> Example:
        picture, *_, last = self.files_of(number)
        labels = _read_labels(last) if _LABELS in self._suffixes else None
        return Example(f"frame {self._frames[number]}", picture, labels)

    def files_of(self, number: int) -> Sequence[Path]:
        frame = self._frames[number]
        return [self._root / folder / (frame + end) for folder, end in self._suffixes.items()]


def _read_labels(file: Path) -> KittiObjects:
    objects = []
    for number, line in enumerate(read_text(file).splitlines(), 1):
        try:
            objects += [_object(*line.split())] if line.strip() else []
        except ValueError as error:
            raise TfzooError(
                f"Line {number} of {file} is no KITTI label. "
                f"It needs a class and {_NUMBERS_A_LINE} numbers, and no box of a negative size."
            ) from error
    return KittiObjects(objects)


def _object(name: str, *words: str) -> KittiObject:
    numbers = [float(word) for word in words[:_NUMBERS_A_LINE]]
    if not all(map(math.isfinite, numbers)):
        raise ValueError("a number is not finite")
    truncation, occlusion, _, _, top, _, bottom, height, width, length, x, y, z, yaw = numbers
    if name.lower() != "dontcare" and (bottom < top or min(height, width, length) < 0):
        raise ValueError("a box is inside out")
    box = (x, y, z, length, width, height, yaw)
    return KittiObject(name, truncation, occlusion, bottom - top, box)
