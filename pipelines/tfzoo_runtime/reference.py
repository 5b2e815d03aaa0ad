"""One sample with the outputs that it should give, stored in a result to check a device with."""

from __future__ import annotations

import json
import zipfile
import zlib
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import numpy as np

from tfzoo_runtime.chain import Arrays
from tfzoo_runtime.companions import REFERENCE
from tfzoo_runtime.errors import TfzooError, damaged_result

_SIDES = ("inputs", "outputs")


@dataclass(frozen=True)
class Reference:
    inputs: Arrays
    outputs: Arrays
    origin: str  # what computed the outputs, as a phrase
    comparison: str  # the value of `model.compare`
    tolerance: float

    def save(self, folder: Path) -> None:
        """Writes an `.npz` with the arrays by side and tensor, and all else as JSON in `about`."""
        about = {field.name: getattr(self, field.name) for field in fields(self)}
        arrays: dict[str, Any] = {}
        for side in _SIDES:
            values = getattr(self, side)
            # NumPy could store text of any bytes only by pickling it.
            about[side] = {
                n: _as_json(v) if v.dtype.kind in "OSU" else None for n, v in values.items()
            }
            arrays.update({f"{side}/{n}": v for n, v in values.items() if about[side][n] is None})
        np.savez_compressed(folder / REFERENCE, about=json.dumps(about).encode(), **arrays)

    @classmethod
    def open(cls, folder: Path) -> Reference:
        path = folder / REFERENCE
        if not path.is_file():
            raise TfzooError(
                f"{folder} holds no {REFERENCE}. Convert again, with verify.enabled left on."
            )
        try:
            with np.load(path) as stored:
                about = json.loads(stored["about"].item())
                for side in _SIDES:
                    about[side] = {
                        name: stored[f"{side}/{name}"] if text is None else _from_json(text)
                        for name, text in about[side].items()
                    }
            return cls(**about)
        except (ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile, zlib.error) as error:
            raise damaged_result(path, "it is cut short or no reference") from error


def _as_json(texts: np.ndarray) -> dict[str, Any]:
    items = [item.encode() if isinstance(item, str) else item for item in texts.ravel().tolist()]
    return {"shape": texts.shape, "hex": [item.hex() for item in items]}


def _from_json(texts: dict[str, Any]) -> np.ndarray:
    return np.array([bytes.fromhex(item) for item in texts["hex"]], object).reshape(texts["shape"])
