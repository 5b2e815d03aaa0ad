"""Runs the parts of a result in order, each on the tensors that the earlier ones made."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextvars import ContextVar
from functools import partial
from pathlib import Path
from typing import Any, Callable, Dict, List

import numpy as np

from tfzoo_runtime import host_steps
from tfzoo_runtime.compat import zip_equal
from tfzoo_runtime.errors import TfzooError
from tfzoo_runtime.iterations import Iterations

Arrays = Dict[str, np.ndarray]
# Takes a part's inputs and gives its outputs, both in the order that the result lists them.
PartRunner = Callable[[List[np.ndarray]], List[np.ndarray]]


class DeviceClock:
    """Adds up the time in the device parts of the models that are opened within its `with`."""

    def __init__(self) -> None:
        self.seconds = 0.0

    def __enter__(self) -> DeviceClock:
        self._token = _DEVICE_CLOCK.set(self)
        return self

    def __exit__(self, *_: object) -> None:
        _DEVICE_CLOCK.reset(self._token)

    def timing(self, runner: PartRunner) -> PartRunner:
        def run(inputs: list[np.ndarray]) -> list[np.ndarray]:
            started = time.perf_counter()
            results = runner(inputs)
            self.seconds += time.perf_counter() - started
            return results

        return run


_DEVICE_CLOCK: ContextVar[DeviceClock | None] = ContextVar("device_clock", default=None)


def chained(
    runtime: dict[str, Any], open_part: Callable[[dict[str, Any]], PartRunner]
) -> Callable[[Arrays], Arrays]:
    """`runtime` lists the parts in order, each with the names of its inputs and outputs, and
    maps the source graph's tensors to such names. A loop's `step` is such a list too."""

    def open_loop(loop: dict[str, Any]) -> PartRunner:
        step, names = chained(loop["step"], open_part), list(loop["step"]["inputs"])
        return Iterations(**loop["turns"]).repeat(
            lambda arrays: list(step(dict(zip_equal(names, arrays))).values())
        )

    def open_any(part: dict[str, Any]) -> PartRunner:
        if "op" in part:
            return partial(host_steps.run, part)
        if "step" in part:
            return open_loop(part)
        runner, clock = open_part(part), _DEVICE_CLOCK.get()
        return clock.timing(runner) if clock and part["place"] == "device" else runner

    parts = [(part, open_any(part)) for part in runtime["parts"]]

    def run(feeds: Arrays) -> Arrays:
        values = {name: feeds[tensor] for tensor, name in runtime["inputs"].items()}
        for part, runner in parts:
            results = runner([values[name] for name in part["inputs"]])
            if len(results) != len(part["outputs"]):
                raise TfzooError("A part's file does not fit model.json. Convert the model again.")
            values.update(zip(part["outputs"], results))
        return {tensor: values[name] for tensor, name in runtime["outputs"].items()}

    return run


def stored_parts(runtime: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """Yields the parts that have a file, those of the loops' steps included."""
    for part in runtime.get("parts", ()):
        if "step" in part:
            yield from stored_parts(part["step"])
        elif "model" in part:
            yield part


def blobs_of(folder: Path, runtime: dict[str, Any], runner: str) -> list[Path]:
    """Returns the device parts' blobs, or raises an error that says what `runner` needs."""
    parts = (part for part in stored_parts(runtime) if part["place"] == "device")
    blobs = [(folder / part["model"]).with_suffix(".blob") for part in parts]
    if not blobs or not all(blob.is_file() for blob in blobs):
        raise TfzooError(
            f"{runner} runs blobs, and {folder} lacks them. Convert with target=ir_myriad on "
            "x86-64 Linux, with target.compile left on."
        )
    return blobs


def in_slices(runner: PartRunner, calls: int) -> PartRunner:
    """Returns a runner that calls `runner` on each of `calls` equal slices of the first axis."""

    def run(inputs: list[np.ndarray]) -> list[np.ndarray]:
        slices = zip_equal(*(np.split(array, calls) for array in inputs))
        results = [runner(list(chunk)) for chunk in slices]
        return [np.concatenate(chunks) for chunks in zip_equal(*results)]

    return runner if calls == 1 else run


def on_first_slices(runner: PartRunner, rest: PartRunner, calls: int, most: int) -> PartRunner:
    """Like `in_slices`, but only the first `most` slices come from `runner`. `rest` takes the
    whole inputs, and gives the other slices."""
    if calls <= most:
        return in_slices(runner, calls)

    def run(inputs: list[np.ndarray]) -> list[np.ndarray]:
        first = in_slices(runner, most)([array[: len(array) // calls * most] for array in inputs])
        pairs = zip_equal(first, rest(inputs))
        return [np.concatenate([head, whole[len(head) :]]) for head, whole in pairs]

    return run
