"""Reads a model's inputs from an `.npz` file."""

from __future__ import annotations

import zipfile
import zlib
from pathlib import Path
from tokenize import TokenError

import numpy as np

from tfzoo_runtime.chain import Arrays
from tfzoo_runtime.errors import TfzooError

_DAMAGE = (zipfile.BadZipFile, zlib.error, TokenError, ValueError, EOFError, OSError, RuntimeError)


def read_inputs(file: Path, names: list[str]) -> Arrays:
    """Returns the file's arrays, for a model whose inputs have these names."""
    try:
        with file.open("rb") as stream, np.lib.npyio.NpzFile(stream) as archive:
            arrays = dict(archive)
    except _DAMAGE as error:
        raise TfzooError(
            f"{file} is not an .npz file of arrays, which is what this model takes. "
            f"Save one with numpy.savez, with the keys {', '.join(names)}."
        ) from error
    if list(arrays) == ["arr_0"] and len(names) == 1:  # numpy.savez(file, array)
        return {names[0]: arrays["arr_0"]}
    return arrays
