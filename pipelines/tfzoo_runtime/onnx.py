"""Runs an ONNX model with ONNX Runtime."""

from __future__ import annotations

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from tfzoo_runtime.chain import Arrays
from tfzoo_runtime.errors import BackendError, TfzooError
from tfzoo_runtime.model import require_cpu

_TO_NCHW, _TO_NHWC = (0, 3, 1, 2), (0, 2, 3, 1)
_ONLY_FATAL = 4  # it also raises each error that it logs


def import_runtime() -> Any:
    """Returns ONNX Runtime. It would report its use to Microsoft from the moment that it loads."""
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    try:
        import onnxruntime
    except ModuleNotFoundError as error:
        raise TfzooError("This result needs onnxruntime. Run: pip install onnxruntime.") from error
    return onnxruntime


def open_session(path: Path) -> Any:
    runtime = import_runtime()
    options = runtime.SessionOptions()
    options.log_severity_level = _ONLY_FATAL
    options.add_session_config_entry("session.force_spinning_stop", "1")  # idle between calls
    try:
        return runtime.InferenceSession(str(path), options, ["CPUExecutionProvider"])
    except Exception as error:  # its errors have no common base
        raise BackendError(f"ONNX Runtime cannot load {path.name}: {_reason_of(error)}") from error


def open_engine(
    folder: Path, runtime: dict[str, Any], device: str | None
) -> Callable[[Arrays], Arrays]:
    require_cpu(device)
    session = open_session(folder / runtime["file"])
    kinds = {port.name: port.type for port in session.get_inputs()}
    turned = runtime["channels_first"]

    def run(feeds: Arrays) -> Arrays:
        given = as_file_takes(feeds, list(kinds), turned["inputs"])
        given = {name: _as_kind(value, kinds[name]) for name, value in given.items()}
        try:
            values = session.run(runtime["outputs"], given)
        except Exception as error:
            message = f"ONNX Runtime could not run the model: {_reason_of(error)}"
            raise BackendError(message) from error
        return {
            name: value.transpose(_TO_NHWC) if name in turned["outputs"] else _as_bytes(value)
            for name, value in zip(runtime["outputs"], values)
        }

    return run


def as_file_takes(feeds: Arrays, taken: list[str], channels_first: list[str]) -> Arrays:
    """Returns those of the source's inputs that the file has, in its layout."""
    return {
        name: np.transpose(feeds[name], _TO_NCHW) if name in channels_first else feeds[name]
        for name in taken
    }


def _as_kind(value: np.ndarray, kind: str) -> np.ndarray:
    """Returns float32 for a float64 model's input, and text where TensorFlow has bytes."""
    if kind == "tensor(string)":
        try:
            texts = [each.decode() if isinstance(each, bytes) else each for each in value.flat]
        except UnicodeDecodeError as error:
            raise TfzooError("ONNX takes only UTF-8 text. Convert the input to that.") from error
        return np.array(texts, object).reshape(value.shape)
    return value.astype(np.float32, copy=False) if kind == "tensor(float)" else value


def _as_bytes(value: np.ndarray) -> np.ndarray:
    """Returns text as TensorFlow does, and numbers as they are."""
    if value.dtype != object:
        return value
    return np.array([each.encode() for each in value.flat], object).reshape(value.shape)


def _reason_of(error: Exception) -> str:
    return " ".join(str(error).split(" : ", 3)[-1].split())[:600].rstrip(".") + "."
