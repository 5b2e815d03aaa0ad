"""Runs a result's blobs on an OAK camera, through DepthAI 2 or 3, and its host parts on the CPU.

It follows DepthAI's documented interface, and has run only against a stand-in for the device.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np

from tfzoo_runtime.blob import read
from tfzoo_runtime.chain import Arrays, PartRunner, blobs_of, chained, in_slices
from tfzoo_runtime.compat import zip_equal
from tfzoo_runtime.errors import TfzooError

# DepthAI 3 drops a larger message to an RVC2, and then waits for ever for the answer.
MOST_MESSAGE_BYTES_OF_DEPTHAI_3 = 5 * 2**20


def open_engine(folder: Path, runtime: dict[str, Any]) -> Callable[[Arrays], Arrays]:
    blobs = blobs_of(folder, runtime, "An OAK")
    # Left alone, DepthAI searches the network for cameras, and reports its use to its makers.
    os.environ.setdefault("DEPTHAI_PROTOCOL", "usb")
    os.environ.setdefault("DEPTHAI_TELEMETRY", "0")
    import depthai

    try:
        camera = (_Camera2 if depthai.__version__.startswith("2.") else _Camera3)(depthai, blobs)
    except RuntimeError as error:
        raise TfzooError(
            f"DepthAI could not start the OAK: {error}. For a camera on Ethernet, set "
            "DEPTHAI_PROTOCOL=tcpip."
        ) from error
    return chained(runtime, lambda part: _open_part(folder, part, camera))


class _Camera2:
    """A started device under DepthAI 2, with a network node and two queues for each blob."""

    def __init__(self, depthai: Any, blobs: list[Path]) -> None:
        self._depthai = depthai
        pipeline = depthai.Pipeline()
        for blob in blobs:
            network = pipeline.create(depthai.node.NeuralNetwork)
            network.setBlobPath(blob)
            network.setNumInferenceThreads(1)
            feed, fetch = map(pipeline.create, (depthai.node.XLinkIn, depthai.node.XLinkOut))
            feed.setStreamName(f"to {blob.stem}")
            feed.setMaxDataSize(message_bytes(read(blob).inputs.values()))
            feed.setNumFrames(1)
            fetch.setStreamName(f"from {blob.stem}")
            feed.out.link(network.input)
            network.out.link(fetch.input)
        self._device = depthai.Device(pipeline)

    def run(self, blob: Path, feeds: Arrays, outputs: list[str]) -> list[Any]:
        message = self._depthai.NNData()
        for name, array in feeds.items():
            message.setLayer(name, array.reshape(-1).view(np.uint8))  # bytes pass unconverted
        self._device.getInputQueue(f"to {blob.stem}").send(message)
        answer = self._device.getOutputQueue(f"from {blob.stem}").get()
        return [answer.getLayerFp16(name) for name in outputs]


class _Camera3:
    """The same under DepthAI 3, whose pipeline opens the device and makes the queues."""

    def __init__(self, depthai: Any, blobs: list[Path]) -> None:
        for blob in blobs:
            size = message_bytes(read(blob).inputs.values())
            if size > MOST_MESSAGE_BYTES_OF_DEPTHAI_3:
                raise TfzooError(
                    f"{blob.name} takes {size / 2**20:.1f} MiB a call, and DepthAI 3 sends an OAK "
                    "at most 5 MiB. DepthAI 2 has no such limit: pip install 'depthai<3'"
                )
        self._depthai, self._pipeline = depthai, depthai.Pipeline()
        self._queues = {}
        for blob in blobs:
            network = self._pipeline.create(depthai.node.NeuralNetwork)
            network.setBlobPath(blob)
            network.setNumInferenceThreads(1)
            self._queues[blob] = network.input.createInputQueue(), network.out.createOutputQueue()
        self._pipeline.start()

    def run(self, blob: Path, feeds: Arrays, outputs: list[str]) -> list[Any]:
        message, types = self._depthai.NNData(), self._depthai.TensorInfo.DataType
        for name, array in feeds.items():
            message.addTensor(name, array, types.U8F if array.dtype == np.uint8 else types.FP16)
        feed, fetch = self._queues[blob]
        feed.send(message)
        answer = fetch.get()
        return [answer.getTensor(name) for name in outputs]


def message_bytes(ports: Iterable[Any]) -> int:
    """Returns the bytes of a message with these tensors, each of which DepthAI aligns to 64."""
    return sum(int(np.prod(port.shape)) * np.dtype(port.dtype).itemsize + 64 for port in ports)


def _open_part(folder: Path, part: dict[str, Any], camera: _Camera2 | _Camera3) -> PartRunner:
    if part["place"] == "host":
        from tfzoo_runtime import openvino

        return openvino.open_part(folder, part, None)
    path = (folder / part["model"]).with_suffix(".blob")
    blob = read(path)
    if {*blob.inputs} != {*part["inputs"]} or not {*blob.outputs} >= {*part["outputs"]}:
        raise TfzooError(f"{path} does not name its ports as model.json does. Convert it again.")
    dtypes = {name: port.dtype for name, port in blob.inputs.items()}
    shapes = [blob.outputs[name].shape for name in part["outputs"]]

    def run(arrays: list[np.ndarray]) -> list[np.ndarray]:
        feeds = {name: _stored(a, dtypes[name]) for name, a in zip_equal(part["inputs"], arrays)}
        try:
            results = camera.run(path, feeds, part["outputs"])
        except RuntimeError as error:
            raise TfzooError(f"The OAK could not run {path.name}: {error}") from error
        return [np.asarray(r, np.float32).reshape(shape) for r, shape in zip_equal(results, shapes)]

    return in_slices(run, part.get("calls", 1))


def _stored(array: np.ndarray, dtype: np.dtype) -> np.ndarray:
    whole = np.rint(array).clip(0, 255) if dtype == np.uint8 else array
    return np.ascontiguousarray(whole, dtype)
