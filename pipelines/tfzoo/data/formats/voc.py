"""Pascal VOC's XML files, one for each image."""

import math
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path, PureWindowsPath
from xml.etree import ElementTree

from tfzoo.data.formats.base import Example, Format, left_out
from tfzoo.records.labels import LabelledObject, Objects
from tfzoo_runtime.errors import TfzooError

_FLAGS = {"": False, "0": False, "false": False, "unspecified": False, "1": True, "true": True}


class Voc(Format):
    """An image goes with the XML file of its name, as `filename` is stale after any renaming."""

    title = "Pascal VOC XML"

    def __init__(self, annotations: Sequence[Path], pictures: Sequence[Path]) -> None:
        self._annotations = annotations
        self._pictures = defaultdict(list)
        for picture in pictures:
            # VOC's own masks bear the names of their images.
            if not picture.parent.name.startswith("Segmentation"):
                self._pictures[picture.stem].append(picture)
        labelled = {file.stem for file in annotations}
        unlabelled = [files[0] for stem, files in self._pictures.items() if stem not in labelled]
        self.notes = left_out(unlabelled, "with no XML file of the same name")

    def __len__(self) -> int:
        return len(self._annotations)

    def example(self, number: int) -> Example:
        file, picture = self.files_of(number)
        root = _parse(file)
        try:
            objects = [_object(element) for element in root.findall("object")]
            width, height = (
                round(float(_text(root, f"size/{side}") or 0)) for side in ("width", "height")
            )
        except (ValueError, OverflowError) as error:
            raise TfzooError(f"{file} is no Pascal VOC annotation: {error}. Correct it.") from error
        size = (width, height) if width and height else None
        return Example(file.name, picture, Objects(size, objects))

    def files_of(self, number: int) -> Sequence[Path]:
        file = self._annotations[number]
        found = self._pictures.get(file.stem)
        if not found or len(found) > 1:
            named = PureWindowsPath(_text(_parse(file), "filename"))
            found = found or self._pictures.get(named.stem, [])
            found = [path for path in found if path.parent == file.parent] or found
            found = [path for path in found if path.name == named.name] or found
        if len(found) != 1:
            raise TfzooError(
                f"{file} has {len(found) or 'no'} images of its name. "
                "Give the folder of the images as model.data.root (--root)."
            )
        return [file, found[0]]


def _parse(file: Path) -> ElementTree.Element:
    try:
        root = ElementTree.parse(file).getroot()
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise TfzooError(f"{file} is not valid XML: {error}. Correct it.") from error
    if root.tag != "annotation":
        raise TfzooError(f"{file} holds <{root.tag}>, not Pascal VOC's <annotation>. Move it away.")
    return root


def _text(element: ElementTree.Element, path: str) -> str:
    return element.findtext(path, "").strip()


def _object(element: ElementTree.Element) -> LabelledObject:
    sides = [f"bndbox/{side}" for side in ("xmin", "ymin", "xmax", "ymax")]
    if missing := [path for path in ("name", *sides) if not _text(element, path)]:
        raise ValueError(f"an object has no {missing[0]}")
    left, top, right, bottom = numbers = [float(_text(element, side)) for side in sides]
    if not all(map(math.isfinite, numbers)):
        raise ValueError(f"an object has the box {numbers}")
    flag = _text(element, "difficult").lower()
    if flag not in _FLAGS:
        raise ValueError(f"`difficult` is '{flag}', and not 0 or 1")
    box = (left, top, right - left, bottom - top)
    return LabelledObject(_text(element, "name"), None, box, difficult=_FLAGS[flag])
