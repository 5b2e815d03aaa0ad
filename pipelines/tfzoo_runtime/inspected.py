"""Gathers what a blob, or each blob of a result, tells of its work and its time."""

from __future__ import annotations

import json
from dataclasses import dataclass
from pathlib import Path

from tfzoo_runtime.blob import by_layer, timing
from tfzoo_runtime.blob.by_layer import LayerTime
from tfzoo_runtime.blob.summary import Summary, summarise
from tfzoo_runtime.chain import blobs_of, stored_parts
from tfzoo_runtime.emulated import open_emulator
from tfzoo_runtime.errors import TfzooError
from tfzoo_runtime.model import DESCRIPTION, Description


@dataclass(frozen=True)
class InspectedBlob:
    path: Path
    runs: int  # for one call of the model
    macs: int  # of all its runs: those of the source's layers where known, or else the blob's
    summary: Summary
    estimate: timing.Estimate  # of all its runs
    layers: list[LayerTime]


@dataclass(frozen=True)
class Inspected:
    """One blob, or a result's blobs."""

    path: Path
    parts: list[InspectedBlob]

    @property
    def whole(self) -> timing.Estimate:
        return timing.total(part.estimate for part in self.parts)

    @property
    def macs(self) -> int:
        return sum(part.macs for part in self.parts)

    @property
    def layers(self) -> list[LayerTime]:
        layers = (layer for part in self.parts for layer in part.layers)
        return sorted(layers, key=lambda layer: -layer.estimated_ms)


def has_device_parts(path: Path) -> bool:
    """Returns whether it is the folder of a result for a Myriad X."""
    if not (path / DESCRIPTION).is_file():
        return False
    try:
        parts = stored_parts(Description(path).runtime)
        return any(part["place"] == "device" and "myriad_options" in part for part in parts)
    except (TfzooError, KeyError):  # a model of Keras or TensorFlow.js may have such a file too
        return False


def inspect_blobs(path: Path) -> Inspected:
    if not path.is_dir():
        return Inspected(path, [_part(path)])
    blobs = blobs_of(path, Description(path).runtime, "The emulator, on which the estimate rests,")
    parts = [
        _part(blob, f"{blob.stem} " if len(blobs) > 1 else "", *_runs_and_macs(blob))
        for blob in blobs
    ]
    return Inspected(path, parts)


def _runs_and_macs(blob: Path) -> tuple[int, int]:
    manifest = blob.with_name("manifest.json")
    try:
        parts = json.loads(manifest.read_bytes())["myriad"]["parts"]
        part = {part["blob"]: part for part in parts}[blob.name]
        iterations = int(part.get("turns") or 1)
        return int(part["calls"]) * iterations, int(part["macs"]) * iterations
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise TfzooError(
            f"{manifest} is missing or damaged, and only it says how often each blob runs. "
            "Inspect one .blob, or convert the model again."
        ) from error


def _part(path: Path, prefix: str = "", runs: int = 1, macs: int | None = None) -> InspectedBlob:
    emulator = open_emulator(path, to_run=False)
    estimate = timing.estimate(emulator).repeated(runs)
    layers = by_layer.slowest_first(estimate, by_layer.read_names(path), prefix)
    macs = estimate.macs if macs is None else macs
    return InspectedBlob(path, runs, macs, summarise(emulator), estimate, layers)
