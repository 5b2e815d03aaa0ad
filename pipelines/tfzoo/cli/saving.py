"""Chooses where a prediction's files go, and writes them."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from tfzoo.errors import TfzooError
from tfzoo.tasks.base import Rendering


def plan_paths(
    groups: Sequence[Sequence[Path]], suffixes: Sequence[str], out: Path | None
) -> list[dict[str, Path]]:
    """Returns the paths by suffix for each group of input files. None is an input or used twice."""
    planned = [_paths_for(files[0], suffixes, out) for files in groups]
    resolved = [path.resolve() for paths in planned for path in paths.values()]
    if len(set(resolved)) < len(resolved):
        raise TfzooError(
            "Two predictions would go to the same file. "
            "Give --out a folder, and the inputs different names."
        )
    inputs = {file.resolve() for files in groups for file in files}
    if overwritten := inputs.intersection(resolved):
        raise TfzooError(
            f"A prediction would overwrite the input {min(overwritten)}. Choose another --out."
        )
    return planned


def save(content: Rendering, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, str):
        path.write_text(content, "utf-8")
    elif isinstance(content, dict):
        arrays: dict[str, Any] = content
        with path.open("wb") as stream:  # given a path, NumPy would add a suffix to it
            np.savez(stream, **arrays)
    else:
        try:
            content.save(path)
        except ValueError as error:
            raise TfzooError(f"Cannot write {path}: {error}. End --out in .png or .jpg.") from error


def _paths_for(file: Path, suffixes: Sequence[str], out: Path | None) -> dict[str, Path]:
    """Returns the paths for what is made from one file.

    The first suffix gets `out` itself or a new name in that folder; the others lie beside it.
    """
    first, *others = suffixes
    if out is not None and out.suffix and not out.is_dir():
        main = out.with_suffix(first) if out.suffix in others else out
    else:
        main = (out or Path()) / f"{file.stem}.predicted{first}"
    return {first: main} | {suffix: main.with_suffix(suffix) for suffix in others}
