"""Which files are Keras's, and which of them belong together, judged without parsing them."""

import mmap
import re
from pathlib import Path

from tfzoo.sources.checkpoint.files import head
from tfzoo.sources.checkpoint.prefixes import files_in

HDF5_MAGIC = b"\x89HDF"
_SUFFIXES = (".h5", ".hdf5", ".keras")
_MODEL_CLASS = re.compile(rb'"class_name\\?":')
_DESCRIPTION_START_BYTES = 4096


def is_keras_file(path: Path | str) -> bool:
    """Returns whether it is a whole model or its weights. An HDF5 file may have any name."""
    path = Path(path)
    return path.is_file() and (path.suffix.lower() in _SUFFIXES or head(path, 4) == HDF5_MAGIC)


def is_keras_graph(path: Path) -> bool:
    return path.suffix == ".json" or is_keras_file(path)


def has_only_weights(path: Path) -> bool:
    if head(path, 4) != HDF5_MAGIC:
        return False
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        return data.find(b"model_config") < 0


def description_beside(weights: Path) -> Path | None:
    """Returns the JSON file of the layers: that of the same name, or else the only one."""
    descriptions = [
        path
        for path in files_in(weights.parent)
        if path.suffix == ".json" and _MODEL_CLASS.search(head(path, _DESCRIPTION_START_BYTES))
    ]
    candidates = [path for path in descriptions if path.stem == stem_of(weights)] or descriptions
    return candidates[0] if len(candidates) == 1 else None


def stem_of(path: Path) -> str:
    return path.stem.removesuffix(".weights")
