"""Runs a device part as the device would, and measures what that does to the model's results."""

from dataclasses import dataclass

import numpy as np
from threadpoolctl import threadpool_limits

from tfzoo.graph.openvino import Model, Value, shape
from tfzoo.lowering.myriad.checkpoints import (
    compared_outputs,
    error_at,
    into_selection,
    model_outputs,
)
from tfzoo.lowering.myriad.extract import value_name
from tfzoo.lowering.myriad.partition import Part
from tfzoo.lowering.myriad.probe import ModelProbe
from tfzoo.lowering.myriad.rounding import rounding_runner
from tfzoo_runtime.blob import Blob, Emulator, Trace
from tfzoo_runtime.chain import on_first_slices
from tfzoo_runtime.emulated import blob_runner
from tfzoo_runtime.model import MOST_EMULATED_CALLS


@dataclass(frozen=True)
class PartAudit:
    error: float  # the worst, as a share of a tensor's largest value in float32
    trace: Trace | None = None  # of the blob, where one was run


class Audit:
    """A part gets the inputs that float32 gives it, and all that follows it runs in float32."""

    def __init__(self, model: Model, feeds: list[np.ndarray], to_the_end: bool) -> None:
        """With `to_the_end`, the model's own outputs are compared too."""
        self._model, self._feeds = model, feeds
        self._exact: dict[Value, np.ndarray] = {}
        self._ends = model_outputs(model) if to_the_end else []

    def prepare(self, parts: list[Part]) -> None:
        """Computes in one run all the float32 tensors that these parts will need."""
        self._in_float32([value for p in parts for value in (*p.inputs, *self._checkpoints(p))])

    def of_blob(self, part: Part, blob: bytes, whole: Part | None = None) -> PartAudit:
        """`part` may be the first layers of `whole`, whose outputs are then those compared."""
        trace, outputs = Trace(), compared_outputs(part)
        fed, fetched = (list(map(value_name, values)) for values in (part.inputs, outputs))
        runner = blob_runner(Emulator(Blob(blob), as_in_ir=True), fed, fetched, trace)
        run = on_first_slices(
            runner, lambda _: self._in_float32(outputs), part.calls, MOST_EMULATED_CALLS
        )
        given = self._in_float32(part.inputs)
        # A tile's product is too small to share, and on a busy machine threads wait for each other.
        with threadpool_limits(1, "blas"):
            made = dict(zip(outputs, run(given), strict=True))
        for value, seen in zip(into_selection(part), trace.before_selection, strict=False):
            made[value] = seen.reshape(shape(value))
        return PartAudit(self._error(made, whole or part), trace)

    def of_rounding(self, part: Part) -> PartAudit:
        """Stands in for `of_blob` where there is no compiler."""
        outputs = compared_outputs(part) + into_selection(part)
        results = rounding_runner(self._model, part, outputs)(self._in_float32(part.inputs))
        return PartAudit(self._error(dict(zip(outputs, results, strict=True)), part))

    def _checkpoints(self, part: Part) -> list[Value]:
        return list(dict.fromkeys(compared_outputs(part) + into_selection(part) + self._ends))

    def _error(self, made: dict[Value, np.ndarray], part: Part) -> float:
        checkpoints = self._checkpoints(part)
        if later := [value for value in checkpoints if value not in made]:
            made = made | dict(zip(later, self._run(later, made), strict=True))
        return max(
            error_at(value, exact, made[value])
            for value, exact in zip(checkpoints, self._in_float32(checkpoints), strict=True)
        )

    def _in_float32(self, values: list[Value]) -> list[np.ndarray]:
        if missing := [value for value in dict.fromkeys(values) if value not in self._exact]:
            self._exact.update(zip(missing, self._run(missing, {}), strict=True))
        return [self._exact[value] for value in values]

    def _run(self, values: list[Value], given: dict[Value, np.ndarray]) -> list[np.ndarray]:
        probe = ModelProbe(self._model)
        for value, array in given.items():
            probe.pin(value, array)
        return probe.run(list(map(probe.twin, values)), self._feeds)
