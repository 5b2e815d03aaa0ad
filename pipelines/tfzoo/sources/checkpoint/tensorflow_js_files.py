"""Which files make a TensorFlow.js model."""

import json
from pathlib import Path
from typing import Any

from tfzoo.sources.checkpoint.files import damaged
from tfzoo_runtime.errors import TfzooError

_OTHER_JSON_BYTES = 2**26  # a larger file is data, such as a set's labels


def is_tensorflow_js(path: Path) -> bool:
    if path.suffix != ".json" or not path.is_file() or path.stat().st_size > _OTHER_JSON_BYTES:
        return False
    text = path.read_bytes()
    return b'"modelTopology"' in text and b'"weightsManifest"' in text


def read_index(path: Path) -> Any:
    try:
        index = json.loads(path.read_bytes())
        lists = [each[key] for each in index["weightsManifest"] for key in ("paths", "weights")]
        if all(isinstance(each, list) for each in lists) and index["modelTopology"].keys():
            return index
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        pass
    raise damaged(path, "it is truncated or corrupt, or is no TensorFlow.js model")


def shards_of(path: Path, group: Any) -> list[Path]:
    """Returns the files of one group of weights. They have to lie in the model's folder."""
    names = [Path(str(name)) for name in group["paths"]]
    for name in names:
        if name.is_absolute() or ".." in name.parts or not (path.parent / name).is_file():
            raise TfzooError(
                f"{path} has its weights in {name}, which is not in its folder. Give a folder or "
                "an archive with all of the model's files."
            )
    return [path.parent / name for name in names]


def all_shards(path: Path) -> list[Path]:
    return [
        each for group in read_index(path)["weightsManifest"] for each in shards_of(path, group)
    ]
