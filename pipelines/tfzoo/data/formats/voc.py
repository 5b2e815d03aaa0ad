"""Pascal VOC's XML files, one for each image."""

import math
import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from pathlib import Path, PureWindowsPath
from xml.etree import ElementTree

from tfzoo.data.formats.base import Example, Format, left_out
from tfzoo.records.labels import LabelledObject, Objects
from tfzoo_runtime.errors import TfzooError

_ENCODING = re.compile(rb"""<\?xml[^>]*\sencoding\s*=\s*["']([\w.-]+)""")
_FLAGS = {"": False, "0": False, "false": False, "unspecified": False, "1": True, "true": True}


class Voc(Format):
    """An image goes with the XML file of its name, as `filename` is stale after any renaming."""

    title = "Pascal VOC XML"

    def __init__(self, xml_files: Sequence[Path], pictures: Sequence[Path]) -> None:
        # VOC's own masks bear the names of their images.
        pictures = [file for file in pictures if not file.parent.name.startswith("Segmentation")]
        self._pictures = _by_stem(pictures)
        strays = {f for f in xml_files if f.stem not in self._pictures and not _looks_like_voc(f)}
        self._annotations = [file for file in xml_files if file not in strays]
        self._labelled = _by_stem(self._annotations)
        self._folders_of_pictures = {picture.parent for picture in pictures}
        self._stems_in = defaultdict(list)
        for file in self._annotations:
            self._stems_in[file.parent].append(file.stem)
        self._homes: dict[Path, set[Path]] = {}
        unlabelled = [picture for picture in pictures if picture.stem not in self._labelled]
        self.notes = [
            *left_out(unlabelled, "with no XML file of the same name"),
            *left_out(sorted(strays), "as it is no annotation"),
        ]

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
        homes = self._homes_of(file.parent)
        rivals = [namesake.parent for namesake in self._labelled[file.stem]]
        found = [
            picture
            for picture in self._pictures.get(file.stem, ())
            if picture.parent in homes and file.parent in _closest(rivals, picture.parent)
        ]
        if len(found) != 1:
            named = PureWindowsPath(_text(_parse(file), "filename"))
            if not found and named.stem not in self._labelled:  # or it is another file's image
                found = [p for p in self._pictures.get(named.stem, ()) if p.parent in homes]
            found = [path for path in found if path.name == named.name] or found
        if len(found) != 1:
            raise TfzooError(
                f"{file} has {len(found) or 'no'} images of its name. "
                "Restore it, or give the folder of the images as model.data.root (--root)."
            )
        return [file, found[0]]

    def _homes_of(self, folder: Path) -> set[Path]:
        """Returns where the images of a folder's XML files lie, so that no namesake stands in."""
        if folder not in self._homes:
            stems = self._stems_in[folder]
            holding = {picture.parent for stem in stems for picture in self._pictures.get(stem, ())}
            self._homes[folder] = _closest(holding or self._folders_of_pictures, folder)
        return self._homes[folder]


def _by_stem(files: Sequence[Path]) -> dict[str, list[Path]]:
    by_stem = defaultdict(list)
    for file in files:
        by_stem[file.stem].append(file)
    return dict(by_stem)


def _closest(folders: Collection[Path], to: Path) -> set[Path]:
    """Returns the folder itself, or else those whose paths share the most names with its own."""
    if to in folders:
        return {to}
    names = set(to.absolute().parts)
    shared = {folder: len(names & set(folder.absolute().parts)) for folder in folders}
    most = max(shared.values(), default=0)
    return {folder for folder, count in shared.items() if count == most}


def _looks_like_voc(file: Path) -> bool:
    return b"<annotation" in file.read_bytes().replace(b"\0", b"")  # UTF-16 has zero bytes


def _parse(file: Path) -> ElementTree.Element:
    content = file.read_bytes()
    declared = _ENCODING.match(content)  # the parser itself knows few encodings, and not GBK
    try:
        root = ElementTree.fromstring(content.decode(declared[1].decode()) if declared else content)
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
