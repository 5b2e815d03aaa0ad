"""Runs blobs on the emulator: those of an `ir_myriad` result, or a single one from anywhere.

OpenVINO loads only where a result has host parts.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from tfzoo_runtime.blob import BlobError, Emulator, Trace, read
from tfzoo_runtime.blob.summary import summarise
from tfzoo_runtime.chain import (
    Arrays,
    PartRunner,
    blobs_of,
    chained,
    in_slices,
    on_first_slices,
)
from tfzoo_runtime.compat import zip_equal
from tfzoo_runtime.errors import TfzooError, did_you_mean, listing
from tfzoo_runtime.ports import Port, as_input


def open_emulator(path: Path, as_in_ir: bool = False, to_run: bool = True) -> Emulator:
    try:
        emulator = Emulator(read(path), as_in_ir)
        if to_run:
            emulator.require_runnable()
    except BlobError as error:
        raise BlobError(f"{path}: {error}") from error
    return emulator


def blob_runner(
    emulator: Emulator, inputs: list[str], outputs: list[str], trace: Trace | None = None
) -> PartRunner:
    """Returns a runner for the ports of these names."""
    if missing := {*emulator.inputs} - {*inputs} | {*outputs} - {*emulator.outputs}:
        raise BlobError(f"The blob and its IR differ in the port {listing(sorted(missing))}.")
    byte_ports = {name for name, view in emulator.inputs.items() if view.dtype == np.uint8}

    def run(arrays: list[np.ndarray]) -> list[np.ndarray]:
        feeds = dict(zip_equal(inputs, arrays))
        # A host part may have resized the image in floats.
        feeds.update({name: np.rint(feeds[name]).clip(0, 255) for name in byte_ports})
        results = emulator(feeds, trace)
        return [results[name] for name in outputs]

    return run


def open_engine(
    folder: Path, runtime: dict[str, Any], most_calls: int | None = None
) -> Callable[[Arrays], Arrays]:
    """Of a part that is called more than `most_calls` times, the IR computes the later calls."""
    blobs_of(folder, runtime, "The emulator")
    return chained(runtime, lambda part: _open_part(folder, part, most_calls))


def _open_part(folder: Path, part: dict[str, Any], most_calls: int | None) -> PartRunner:
    def on_cpu() -> PartRunner:
        from tfzoo_runtime import openvino

        return openvino.open_part(folder, part, None)

    if part["place"] == "host":
        return on_cpu()
    xml, calls = folder / part["model"], part.get("calls", 1)
    emulator = open_emulator(xml.with_suffix(".blob"), as_in_ir=True)
    names = part["inputs"], part["outputs"]
    if not emulator.outputs.keys() >= set(part["outputs"]):
        from tfzoo_runtime import openvino

        names = openvino.port_names(xml)  # a stored result of Model Optimizer only numbers them
    runner = blob_runner(emulator, *names)
    if most_calls is None or calls <= most_calls:
        return in_slices(runner, calls)
    return on_first_slices(runner, on_cpu(), calls, most_calls)


class BlobModel:
    """Call it with arrays keyed by the blob's port names, in the shape that the blob stores."""

    def __init__(self, path: Path) -> None:
        self._emulator = open_emulator(path)
        summary = summarise(self._emulator)
        self.inputs = [Port(port.tensor, port.dtype, port.shape) for port in summary.inputs]
        self.outputs = [
            Port(port.tensor, port.dtype.replace("float16", "float32"), port.shape)
            for port in summary.outputs
        ]

    def __call__(self, inputs: Mapping[str, Any]) -> dict[str, np.ndarray]:
        wanted = [port.tensor for port in self.inputs]
        for name in sorted({*inputs} ^ {*wanted}, key=wanted.__contains__):
            problem = "needs a value for" if name in wanted else "has no input"
            hint = "" if name in wanted else did_you_mean(name, wanted)
            raise TfzooError(f"The blob {problem} {name}.{hint} It takes {listing(wanted, 20)}.")
        with np.errstate(over="ignore"):  # as on the device, what FP16 cannot hold is infinite
            feeds = {port.tensor: as_input(port, inputs[port.tensor]) for port in self.inputs}
        return self._emulator(feeds)
