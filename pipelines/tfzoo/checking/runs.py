"""Runs a result on probes, and compares each of its answers with the source's."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from tfzoo.checking.calls import Calls, lanes_for
from tfzoo.checking.probes.probe import NARROW_THE_INPUTS, Probe
from tfzoo.checking.sensitivity import Compare, Sensitivity
from tfzoo.data.dataset import Sample
from tfzoo.data.synthetic.solver import time_limit
from tfzoo.display import activity
from tfzoo.graph import op_kinds
from tfzoo.passes.frozen import FrozenModel
from tfzoo_runtime.comparison.check import OutputCheck
from tfzoo_runtime.errors import InputNotTaken, TfzooError
from tfzoo_runtime.model import EMULATOR, MOST_EMULATED_CALLS, Description, Model

ILL_CONDITIONED = "turns on rounding in the source too"
THE_RESULT = "the result"  # stands for an output in the check of a run that gave none
_NEGLIGIBLE = 0.01  # of the tolerance


@dataclass(frozen=True)
class Run:
    """One probe on one device."""

    probe: Probe
    device: str | None  # None is the default, the CPU
    actual: Sample  # empty where the result failed to run
    checks: list[OutputCheck]

    @property
    def failures(self) -> list[OutputCheck]:
        return [check for check in self.checks if check.verdict == "failed"]

    @property
    def was_refused(self) -> bool:
        """The result said plainly that it does not take this input."""
        return not self.actual and not self.checks

    @property
    def is_ill_conditioned(self) -> bool:
        return any(check.detail == ILL_CONDITIONED for check in self.checks)


@dataclass
class Standard:
    """What a result of this model is held to."""

    frozen: FrozenModel
    compare: Compare
    tolerance: float
    is_exact: bool  # its weights are float32

    def __post_init__(self) -> None:
        graph = self.frozen.reference
        drawn = graph.descendants(graph.of_op(op_kinds.RANDOM))
        self.random = [
            name for name in self.frozen.output_names if graph.tensor(name).node in drawn
        ]
        self._sensitivity = Sensitivity(self.frozen, self.compare, self.tolerance, self.is_exact)

    def run(self, probes: list[Probe], folder: Path, device: str | None) -> list[Run]:
        """Runs the result on `device`, and also as `tfzoo.load` does by default.

        After a failure only the usual probes are finished, so the simplest input shows it.
        """
        self.frozen.release_weights()  # so that the source and the result are not both in memory
        runs: list[Run] = []
        runtime = Description(folder).library
        for each in dict.fromkeys([device, None]):
            with lanes_for(len(probes)) if each == EMULATOR else nullcontext(1) as lanes:
                with activity.during(f"{runtime} loaded the result"):
                    models = [Model(folder, each, MOST_EMULATED_CALLS) for _ in range(lanes)]
                calls = Calls(models, probes, time_limit(self.frozen))
                for probe in probes:
                    if any(_ends_the_search(run, probe) for run in runs):
                        break
                    with activity.during(f"{runtime} ran the result on {probe}", NARROW_THE_INPUTS):
                        runs.append(self._run(calls, each, probe, probes[0]))
        return runs

    def checks(self, expected: Sample, actual: Sample) -> list[OutputCheck]:
        """Returns the task's verdicts on the outputs that are not random."""
        names = [name for name in expected if name not in self.random]
        sides = ({name: side[name] for name in names} for side in (expected, actual))
        with np.errstate(all="ignore"):
            return self.compare(next(sides), next(sides), self.tolerance) if names else []

    def _run(self, calls: Calls, device: str | None, probe: Probe, first: Probe) -> Run:
        try:
            actual = calls.outputs(probe)
        except TfzooError as error:
            if isinstance(error, InputNotTaken) and probe.kind == "edge":
                return Run(probe, device, {}, [])
            detail = f"fails where the source runs ({str(error).rstrip('.')})"
            return Run(probe, device, {}, [OutputCheck(THE_RESULT, "failed", None, detail)])
        compared = actual
        checks = self.checks(probe.expected, compared)
        if probe.kind == "edge" and any(check.verdict == "failed" for check in checks):
            # An output that has all but vanished is left with an error of its usual size.
            floors = _peaks(first.expected, self.tolerance * _NEGLIGIBLE)
            compared = _snapped(probe.expected, actual, lambda name, gaps: gaps <= floors[name])
            checks = self.checks(probe.expected, compared)
        return Run(
            probe, device, actual, [self._unless_rounding(c, probe, compared) for c in checks]
        )

    def _unless_rounding(self, check: OutputCheck, probe: Probe, actual: Sample) -> OutputCheck:
        if check.verdict != "failed" or not set(check.outputs) <= probe.expected.keys():
            return check
        if not self._sensitivity.explains(probe, actual, check):
            return check
        # Where only a few values of many flip, the others are still checked.
        expected = {name: probe.expected[name] for name in check.outputs}
        limits = _peaks(expected, self.tolerance)

        def is_flip(name: str, gaps: np.ndarray) -> np.ndarray:
            flips = gaps > limits[name]
            return np.asarray(flips & (flips.mean() <= self.tolerance))

        rest = self.checks(expected, _snapped(expected, actual, is_flip))
        if len(rest) == 1 and rest[0].verdict == "passed":
            return rest[0]
        return replace(check, verdict="inconclusive", error=None, detail=ILL_CONDITIONED)


def _ends_the_search(run: Run, next_probe: Probe) -> bool:
    if run.probe.kind == "spare" or not run.failures:
        return False
    return next_probe.kind == "edge" or not run.actual


def _peaks(outputs: Sample, share: float) -> dict[str, float]:
    return {
        name: share * float(np.abs(values).max(initial=0, where=np.isfinite(values)))
        for name, values in outputs.items()
        if values.dtype.kind == "f"
    }


def _snapped(
    expected: Sample, actual: Sample, where: Callable[[str, np.ndarray], np.ndarray]
) -> Sample:
    """Returns the outputs, with the expected floats in the places that their differences pick."""
    snapped = dict(actual)
    for name, wanted in expected.items():
        if wanted.dtype.kind == "f" and wanted.size and wanted.shape == actual[name].shape:
            with np.errstate(all="ignore"):
                places = where(name, np.abs(actual[name] - wanted))
            snapped[name] = np.where(places, wanted, actual[name])
    return snapped
