"""Chooses where a prediction's files go, and writes them."""

import io
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from tfzoo.api.prediction import PREDICTED
from tfzoo.records.manifest import MANIFEST, Manifest
from tfzoo.storage.files import real_path
from tfzoo.storage.ownership import Receipts
from tfzoo.tasks.base import Rendering
from tfzoo_runtime.errors import TfzooError
from tfzoo_runtime.model import DESCRIPTION


def plan_paths(
    names: Sequence[Path], suffixes: Sequence[str], out: Path | None
) -> list[dict[str, Path]]:
    """Returns the paths by suffix for the input of each relative name. None is used twice."""
    stems = Counter(_place(name.with_suffix("")) for name in names)
    # Of a.jpg and a.png, each keeps its suffix.
    bases = [
        name if stems[_place(name.with_suffix(""))] > 1 else name.with_suffix("") for name in names
    ]
    planned = [_paths_for(base, suffixes, out) for base in bases]
    places = [_place(path) for paths in planned for path in paths.values()]
    if len(set(places)) < len(places):
        raise TfzooError(
            "Two predictions would go to the same file. "
            "Give --out a folder, and the inputs different names or their common folder."
        )
    return planned


def refuse_to_overwrite(written: Iterable[Path], inputs: Sequence[Path], result: Path) -> None:
    """Raises an error for a path that is, under any name, an input or a file of the result."""
    manifest = Manifest.read(result / MANIFEST)
    listed = [file.path for file in manifest.files] if manifest else []
    own = [result, *(result / name for name in (MANIFEST, DESCRIPTION, *listed))]
    kept = {_identity(file): f"the result's {file}" for file in own if file.is_file()}
    kept |= {_identity(file): f"the input {file}" for file in inputs}
    for path in written:
        if path.is_file() and (lost := kept.get(_identity(path))):
            raise TfzooError(f"A prediction would overwrite {lost}. Choose another --out.")


def save(renderings: Mapping[Path, Rendering]) -> None:
    """Writes one prediction's files, unless one would replace a file that is no prediction."""
    contents = {path: _encoded(rendering, path) for path, rendering in renderings.items()}
    Receipts("predict").write(contents)


def _encoded(content: Rendering, path: Path) -> bytes:
    if isinstance(content, str):
        return content.encode()
    stream = io.BytesIO()
    if isinstance(content, dict):
        arrays: dict[str, Any] = content
        np.savez(stream, **arrays)
        return stream.getvalue()
    stream.name = path.name  # Pillow takes the format from it
    try:
        keeps_palette = content.mode != "P" or path.suffix.lower() == ".png"
        (content if keeps_palette else content.convert("RGB")).save(stream)
    except (ValueError, KeyError) as error:
        raise TfzooError(
            f"Cannot write {path}: {error}. End --out in .png, .jpg or .json."
        ) from error
    return stream.getvalue()


def _place(path: Path) -> str:
    return str(real_path(path)).lower()  # some file systems ignore case


def _identity(file: Path) -> tuple[int, int]:
    status = file.stat()
    return status.st_dev, status.st_ino


def _paths_for(base: Path, suffixes: Sequence[str], out: Path | None) -> dict[str, Path]:
    """Returns the paths for what is made from one file.

    The first suffix gets `out` itself or a new name in that folder; the others lie beside it.
    """
    first, *others = suffixes
    if out is not None and out.suffix and not out.is_dir():
        main = out.with_suffix(first) if out.suffix in others else out
    else:
        main = (out or Path()) / f"{base}{PREDICTED}{first}"
    return {first: main} | {suffix: main.with_suffix(suffix) for suffix in others}
