"""Runs a TFLite model with LiteRT."""

from __future__ import annotations

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from tfzoo_runtime.chain import Arrays
from tfzoo_runtime.detection_op import DetectionList
from tfzoo_runtime.errors import BackendError, TfzooError
from tfzoo_runtime.frame import Frame
from tfzoo_runtime.model import require_cpu


class Runner:
    """One interpreter. It takes and gives real numbers, also where the file's ends are int8."""

    def __init__(self, path: Path, most_threads: int | None = None) -> None:
        try:
            from ai_edge_litert.interpreter import Interpreter
        except ModuleNotFoundError as error:
            message = "This result needs ai-edge-litert. Run: pip install ai-edge-litert."
            raise TfzooError(message) from error
        cores = os.cpu_count() or 1
        try:
            self._interpreter = Interpreter(
                str(path), num_threads=min(cores, most_threads or cores)
            )
        except (ValueError, RuntimeError) as error:
            raise BackendError(f"LiteRT cannot load {path.name}: {_reason_of(error)}") from error
        self._inputs = self._interpreter.get_input_details()
        self._outputs = self._interpreter.get_output_details()
        self._shapes: list[tuple[int, ...]] | None = None

    @property
    def takes_bytes(self) -> bool:
        return bool(self._inputs[0]["dtype"] == np.uint8)

    def __call__(self, arrays: list[np.ndarray]) -> list[np.ndarray]:
        interpreter = self._interpreter
        try:
            self._make_room([array.shape for array in arrays])
            for place, port in enumerate(self._inputs):
                interpreter.set_tensor(port["index"], _encoded(arrays[place], port))
            interpreter.invoke()
        except (ValueError, RuntimeError) as error:
            raise BackendError(f"LiteRT could not run the model: {_reason_of(error)}") from error
        return [_decoded(self._output(place), port) for place, port in enumerate(self._outputs)]

    def _output(self, place: int) -> np.ndarray:
        try:
            return np.asarray(self._interpreter.get_tensor(self._outputs[place]["index"]))
        except ValueError as error:  # LiteRT hands over no empty tensor
            port = self._interpreter.get_output_details()[place]
            if 0 not in port["shape"]:
                raise BackendError(f"LiteRT gave no {port['name']}: {_reason_of(error)}") from error
            return np.empty(port["shape"], port["dtype"])

    def _make_room(self, shapes: list[tuple[int, ...]]) -> None:
        if shapes != self._shapes:
            self._shapes = None  # in case these fail
            for place, port in enumerate(self._inputs):
                self._interpreter.resize_tensor_input(port["index"], shapes[place])
            self._interpreter.allocate_tensors()
            self._shapes = shapes


def _encoded(array: np.ndarray, port: dict[str, Any]) -> np.ndarray:
    step, zero = port["quantization"]
    if not step or array.dtype == port["dtype"]:  # bytes are levels already
        return array.astype(port["dtype"], copy=False)
    limits = np.iinfo(port["dtype"])
    levels = np.rint(array / np.float32(step)) + zero
    return np.asarray(levels.clip(limits.min, limits.max), port["dtype"])


def _decoded(array: np.ndarray, port: dict[str, Any]) -> np.ndarray:
    step, zero = port["quantization"]
    return (array.astype(np.float32) - zero) * np.float32(step) if step else array


def _reason_of(error: Exception) -> str:
    return " ".join(str(error).split())[:600].rstrip(".") + "."


def open_engine(
    folder: Path, runtime: dict[str, Any], device: str | None
) -> Callable[[Arrays], Arrays]:
    require_cpu(device)
    detections = runtime["detection_op"] and DetectionList(**runtime["detection_op"])
    runner = Runner(folder / runtime["file"], detections.most_threads if detections else None)
    frame = Frame.of(runtime)

    def run(feeds: Arrays) -> Arrays:
        if frame:
            as_file_takes = frame.as_bytes if runner.takes_bytes else frame.as_floats
            feeds = {frame.tensor: as_file_takes(feeds[frame.tensor])}
        values = runner([feeds[name] for name in runtime["inputs"]])
        if detections:
            return detections.from_op(values)
        return {name: values[place] for place, name in enumerate(runtime["outputs"])}

    return run
