"""Checks that a result computes on this machine or its device what the source computed."""

from __future__ import annotations

import json
import os
import time
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from tfzoo_runtime.chain import Arrays
from tfzoo_runtime.comparison import detections, values
from tfzoo_runtime.comparison.check import OutputCheck, Verdict, overall
from tfzoo_runtime.device_time import DeviceTime
from tfzoo_runtime.errors import TfzooError, missing_library
from tfzoo_runtime.model import EMULATOR, OAK, Description, Model
from tfzoo_runtime.reference import Reference

RUNS = 20
_MOST_SECONDS = 10  # of timed calls
# An accelerator also rounds within its FP16 kernels, which the emulator does not. This is the most
# that Intel's own tests allow a healthy Myriad X.
_ACCELERATOR_ERROR = 0.07
_COMPARISONS = {"elements": values.elements, "rows": values.rows, "detections": detections.compare}


@dataclass(frozen=True)
class Parity:
    """How a device's outputs agree with the stored ones, and how long a call takes there."""

    device: str
    verdict: Verdict
    outputs: list[OutputCheck]
    tolerance: float
    reference: str  # what computed the stored outputs
    load_seconds: float
    median_ms: float
    p95_ms: float
    runs: int
    estimate: DeviceTime | None = None  # the manifest's, where the device is a Myriad X


def check_parity(
    folder: str | os.PathLike[str], device: str | None = None, runs: int = RUNS
) -> Parity:
    """Runs the result's stored sample on the device, as `load` names it, and times `runs` calls.

    The first call and the last are both compared, as a device may go wrong only once it is warm.
    """
    if runs < 1:
        raise TfzooError(f"runs is {runs}. Give 1 or more.")
    path = Path(folder).expanduser()
    Description(path)  # says first where the folder holds no result at all
    reference = Reference.open(path)
    if (device or "CPU").upper() not in ("CPU", EMULATOR.upper()):
        reference = replace(reference, tolerance=round(reference.tolerance + _ACCELERATOR_ERROR, 9))
    started = time.perf_counter()
    model = Model(path, device)
    load_seconds = time.perf_counter() - started

    first = last = model(reference.inputs)
    seconds: list[float] = []
    while len(seconds) < runs and sum(seconds) < _MOST_SECONDS:
        started = time.perf_counter()
        last = model(reference.inputs)
        seconds.append(time.perf_counter() - started)

    checks = compare(reference, first)
    if overall(checks) != "failed":
        checks = compare(reference, last)
    median, p95 = (1000 * float(each) for each in np.percentile(seconds, [50, 95]))
    return Parity(
        device=device or "CPU",
        verdict=overall(checks),
        outputs=checks,
        tolerance=reference.tolerance,
        reference=reference.origin,
        load_seconds=load_seconds,
        median_ms=median,
        p95_ms=p95,
        runs=len(seconds),
        estimate=_estimate(path) if (device or "").upper().startswith(("MYRIAD", OAK)) else None,
    )


def _estimate(folder: Path) -> DeviceTime | None:
    try:
        return DeviceTime.among(json.loads((folder / "manifest.json").read_bytes()))
    except (OSError, ValueError, KeyError, AttributeError):  # a result runs without its manifest
        return None


def compare(reference: Reference, outputs: Arrays) -> list[OutputCheck]:
    """Returns the verdicts of the comparison that verified the result."""
    if reference.comparison not in _COMPARISONS:
        raise TfzooError(f"The runtime lacks the comparison {reference.comparison!r}. Upgrade it.")
    actual = {name: outputs[name] for name in reference.outputs}
    try:
        return _COMPARISONS[reference.comparison](reference.outputs, actual, reference.tolerance)
    except ModuleNotFoundError as error:
        raise missing_library("Comparing this model's outputs", error) from error
