"""No processing: a model's inputs from one .npz file, and its outputs to another."""

import zipfile
import zlib
from pathlib import Path
from tokenize import TokenError
from typing import TYPE_CHECKING, Any

import numpy as np

from tfzoo import console
from tfzoo.errors import TfzooError
from tfzoo.tasks.files import destinations

if TYPE_CHECKING:
    from tfzoo.runtime import Model

_DAMAGE = (zipfile.BadZipFile, zlib.error, TokenError, ValueError, EOFError, OSError, RuntimeError)


def predict(model: "Model", files: list[Path], out: Path | None) -> None:
    for file, path in zip(files, destinations(files, out, ".npz"), strict=True):
        outputs: dict[str, Any] = {
            # Strings come as objects, which an .npz file could only hold as pickles.
            name: array.astype(bytes) if array.dtype == object else array
            for name, array in model(_read(file, model)).items()
        }
        with path.open("wb") as stream:
            np.savez(stream, **outputs)
        console.table([(name, str(a.dtype), str(list(a.shape))) for name, a in outputs.items()])
        console.say(f"Wrote {path}")


def _read(file: Path, model: "Model") -> dict[str, np.ndarray]:
    names = [port.tensor for port in model.inputs]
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
