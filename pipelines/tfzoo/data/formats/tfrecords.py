"""TFRecords of `tf.train.Example`, as the Object Detection API and TF-Slim write them."""

import io
import struct
from array import array
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from tfzoo.data.formats.base import Example, Format
from tfzoo.records.labels import ClassLabel, LabelledObject, Labels, Objects
from tfzoo.sources.checkpoint.crc import masked_checksum
from tfzoo_runtime.errors import TfzooError, listing

_HEADER = struct.Struct("<QI")  # the record's length, and that length's checksum
_FOOTER = struct.Struct("<I")  # the record's checksum
_OBJECT = "image/object/"
_SIDES = ("bbox/xmin", "bbox/ymin", "bbox/xmax", "bbox/ymax")
_DETAILS = ("class/text", "class/label", "mask", "is_crowd", "group_of", "difficult")
_FAR_OUTSIDE = 1.5  # a box's side, as a fraction of the picture, that can only be in pixels
Features = dict[str, list[Any]]


def _length(header: bytes) -> int | None:
    """Returns the length of the record that follows, or None if this is no record's header."""
    if len(header) < _HEADER.size:
        return None
    length, checksum = _HEADER.unpack(header)
    return length if checksum == masked_checksum(header[:8]) else None


def is_tfrecord(file: Path) -> bool:
    with file.open("rb") as stream:
        return _length(stream.read(_HEADER.size)) is not None


class TfRecords(Format):
    """Pictures, each with its objects or its class."""

    title = "TFRecords"
    holds_content = True

    def __init__(self, files: Sequence[Path]) -> None:
        self.shared_files = files

    def __len__(self) -> int:
        return sum(map(len, self._offsets))

    def example(self, number: int) -> Example:
        from tfzoo_runtime.pictures.files import read_image

        shard = 0
        while number >= len(self._offsets[shard]):
            number -= len(self._offsets[shard])
            shard += 1
        file = self.shared_files[shard]
        name = f"record {number} of {file.name}"
        features = _features(file, self._offsets[shard][number], name)
        if not features.get("image/encoded"):
            raise TfzooError(
                f"{name} has no image/encoded, only {listing(sorted(features))}. "
                "Give records as the Object Detection API writes them."
            )
        try:  # TensorFlow does not turn a picture by its EXIF tag, so the labels are not turned
            picture = read_image(io.BytesIO(features["image/encoded"][0]), turned=False)
        except (TfzooError, TypeError) as error:
            raise TfzooError(f"The image in {name} is unreadable. Write it again.") from error
        sides = [features.get(f"image/{side}") for side in ("width", "height")]
        labels = _labels(features, picture.size, name)
        is_turned = sides == [[picture.height], [picture.width]] != sides[::-1]
        if is_turned and isinstance(labels, Objects):  # the labelling tool obeyed an EXIF tag
            picture = read_image(io.BytesIO(features["image/encoded"][0]))
            labels = _labels(features, picture.size, name)
        return Example(name, picture, labels)

    @cached_property
    def _offsets(self) -> list[Sequence[int]]:
        return [_record_offsets(file) for file in self.shared_files]


def _record_offsets(file: Path) -> Sequence[int]:
    offsets, place, end = array("Q"), 0, file.stat().st_size
    with file.open("rb") as stream:
        while place < end:
            stream.seek(place)
            length = _length(stream.read(_HEADER.size))
            offsets.append(place)
            place += _HEADER.size + (length or 0) + _FOOTER.size
            if length is None or place > end:
                raise TfzooError(
                    f"{file} is damaged or cut short at record {len(offsets) - 1}. "
                    "Copy or write it again, uncompressed."
                )
    return offsets


def _features(file: Path, offset: int, name: str) -> Features:
    from google.protobuf.message import DecodeError

    from tfzoo.tf import tf

    with file.open("rb") as stream:
        stream.seek(offset)
        record = stream.read(_length(stream.read(_HEADER.size)))
        (checksum,) = _FOOTER.unpack(stream.read(_FOOTER.size))
    if checksum != masked_checksum(record):
        raise TfzooError(f"{name} fails its checksum. Copy or write the file again.")
    try:
        features = tf.train.Example.FromString(record).features.feature
    except DecodeError as error:
        raise TfzooError(f"{name} is no tf.train.Example. Give other data.") from error
    return {
        key: list(getattr(feature, feature.WhichOneof("kind") or "bytes_list").value)
        for key, feature in features.items()
    }


def _labels(features: Features, size: tuple[int, int], name: str) -> Labels:
    has_objects = any(key.startswith(_OBJECT) for key in features)
    # ImageNet's records have boxes too, but only the whole picture has a class.
    has_classes = any(key.startswith(f"{_OBJECT}class/") for key in features)
    if len(features.get("image/class/label", ())) == 1 and not has_classes:
        return ClassLabel(int(features["image/class/label"][0]))
    if not has_objects:
        return Objects(size, [])
    columns = {key: features.get(_OBJECT + key, []) for key in (*_SIDES, *_DETAILS)}
    count = len(columns[_SIDES[0]])
    for key, values in columns.items():
        if len(values) != count and (values or key in _SIDES):
            raise TfzooError(
                f"{name} has {count} boxes, but {len(values)} values of {_OBJECT}{key}. "
                "Write one for each box."
            )
    rows = [{key: values[row] for key, values in columns.items() if values} for row in range(count)]
    return Objects(size, [_object(row, size, name) for row in rows])


def _object(row: dict[str, Any], size: tuple[int, int], name: str) -> LabelledObject:
    left, top, right, bottom = sides = [row[key] for key in _SIDES]
    if not all(isinstance(side, float) and side < _FAR_OUTSIDE for side in sides):
        raise TfzooError(f"{name} has the box {sides}. Write its sides as fractions, from 0 to 1.")
    width, height = size
    text = row.get("class/text", b"").decode(errors="replace")
    return LabelledObject(
        # An identifier such as /m/01g317 is not the name that a label map shows.
        name=None if text.startswith("/") else text or None,
        number=row.get("class/label"),
        box=(left * width, top * height, (right - left) * width, (bottom - top) * height),
        outline=row.get("mask"),
        crowd=bool(row.get("is_crowd") or row.get("group_of")),
        difficult=bool(row.get("difficult")),
    )
