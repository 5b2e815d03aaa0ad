"""Whether a picture is turned by its EXIF tag, as some labelling tools do and others do not."""

from dataclasses import replace
from pathlib import Path

from tfzoo.data.formats.base import Example
from tfzoo.records.labels import Objects
from tfzoo.tasks.registry import PICTURE_SUFFIXES
from tfzoo_runtime.errors import TfzooError


def as_labelled(example: Example, exif: str) -> Example:
    """Returns the example with its picture as its boxes were drawn on it."""
    file, labels = example.content, example.labels
    if exif == "apply" or not isinstance(file, Path) or file.suffix.lower() not in PICTURE_SUFFIXES:
        return example
    from tfzoo_runtime.pictures.files import read_image, sizes_if_turned

    if exif == "auto":
        if not (isinstance(labels, Objects) and (sizes := sizes_if_turned(file))):
            return example
        stored, turned = sizes
        if labels.items and (labels.size is None or stored == turned):
            raise TfzooError(
                f"{file} has an EXIF tag that turns it, and its labels do not tell whether their "
                "tool obeyed that. Set model.data.exif (--exif) to apply if it showed the picture "
                "as a viewer does, or else to ignore."
            )
        if labels.size != stored:
            return example
    return replace(example, content=read_image(file, turned=False))
