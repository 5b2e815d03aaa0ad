"""Looks into a failed verification, and keeps what it takes to see the fault again."""

import io
import shutil
import tempfile
from collections.abc import Callable
from contextlib import redirect_stdout
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

from tfzoo.checking.departure import first_departure
from tfzoo.checking.reference import Arrays
from tfzoo.checking.runs import Runs, run_both
from tfzoo.config.schema import Config
from tfzoo.data.choice import open_dataset
from tfzoo.display import console
from tfzoo.graph import Graph, Tensor
from tfzoo.graph.provenance import counterpart
from tfzoo.passes.frozen import FrozenModel
from tfzoo.records.verification import Departure, Verification
from tfzoo.storage.cache import PROVISIONAL, Cache
from tfzoo.tasks import registry as tasks
from tfzoo_runtime.comparison.values import elements
from tfzoo_runtime.errors import TfzooError
from tfzoo_runtime.ports import Port

# Writes a cut of the model into a folder, and returns the device on which to run it.
CutWriter = Callable[[FrozenModel, Path], str | None]
_CUT = "tfzoo_cut"
_NEAR_MISS = 3  # times the tolerance


def investigate(
    failed: Verification,
    frozen: FrozenModel,
    config: Config,
    folder: Path,
    device: str | None,
    write_cut: CutWriter,
) -> Verification:
    """Returns the report with its `departure` and `evidence`. The result leaves `folder`."""
    dataset = open_dataset(frozen, config)

    def fails(expected: Arrays, actual: Arrays) -> bool:
        checks = tasks.for_model(config.model).compare(expected, actual, failed.tolerance)
        return any(check.verdict == "failed" for check in checks)

    sample, expected, actual, _ = _worst_run(run_both(frozen, dataset, folder, device), fails)
    tried: dict[str, tuple[np.ndarray, np.ndarray]] = {}

    def trial(tensor: Tensor) -> float | None:
        cut = _cut_at(frozen, tensor)
        try:
            with tempfile.TemporaryDirectory(prefix="tfzoo-") as scratch:
                with redirect_stdout(io.StringIO()):
                    cut_device = write_cut(cut, Path(scratch))
                runs = run_both(cut, dataset, Path(scratch), cut_device, samples=[sample])
        except TfzooError:
            return None
        _, wanted, got, error = _worst_run(runs)
        tried[str(counterpart(tensor))] = wanted[f"{_CUT}:0"], got[f"{_CUT}:0"]
        return error

    console.say("The result is wrong. Looking for the first layer that is.")
    # A comparison of several outputs at once names them all.
    named = {n for c in failed.outputs if c.verdict == "failed" for n in c.tensor.split(", ")}
    wrong = [name for name in frozen.output_names if name in named] or frozen.output_names
    seconds = config.verify.search_seconds
    departure = first_departure(frozen, wrong, trial, failed.tolerance, seconds)

    def keep(into: Path) -> dict[str, bool]:
        shutil.copytree(folder, into / "result", copy_function=shutil.move)
        _save(into / "inputs.npz", sample)
        _save(into / "source.npz", {name: pair[0] for name, pair in tried.items()} | expected)
        _save(into / "result.npz", {name: pair[1] for name, pair in tried.items()} | actual)
        return {PROVISIONAL: True}  # so that the next failure of this job replaces it

    evidence = Cache(config.cache).entry("evidence", asdict(config), keep).folder
    return replace(failed, departure=departure, evidence=str(evidence))


def explain(failed: Verification) -> str:
    """Returns the message that ends the job."""
    lines = [f"Verification failed: {failed.summary}."]
    if failed.departure:
        lines.append(_describe(failed.departure))
    else:
        lines.append("No earlier tensor was found to differ.")
    lines.append(
        f"The rejected result, its inputs and the values of both sides are in {failed.evidence}. "
        "Where the inputs are unlike real ones, give model.data. Otherwise end the model before "
        "the layer with model.outputs, or try another target."
    )
    if failed.error and failed.tolerance < failed.error < _NEAR_MISS * failed.tolerance:
        lines.append("Rounding alone can give such an error. To accept it, raise verify.tolerance.")
    return "\n".join(lines)


def _describe(departure: Departure) -> str:
    def off_by(error: float | None) -> str:
        return "has another shape, NaN or infinity" if error is None else f"is off by {error:.2g}"

    where = "first departs from the source at" if departure.is_first else "has departed by"
    text = f"The result {where} {departure.tensor} ({departure.op}), which "
    text += f"{off_by(departure.error)}."
    if not departure.is_first:
        return f"{text} Raise verify.search_seconds to find the first such tensor."
    if departure.before is None:
        return f"{text} Only the inputs can be compared before it."
    return f"{text} Before it, {departure.before} {off_by(departure.error_before)}."


def _cut_at(frozen: FrozenModel, tensor: Tensor) -> FrozenModel:
    """Returns the model with this tensor as its one output, and with all of its inputs."""

    def cut(whole: Graph, name: str) -> Graph:
        inputs = [whole[port.placeholder] for port in frozen.inputs]
        graph = whole.copy([*inputs, whole.tensor(name)])
        graph.add("Identity", _CUT, [graph.tensor(name)])
        return graph

    reference = cut(frozen.reference, str(counterpart(tensor)))
    return replace(
        frozen,
        graph=cut(frozen.graph, str(tensor)),
        reference=reference,
        outputs=[Port(f"{_CUT}:0", str(tensor.dtype))],
        variables={name: kind for name, kind in frozen.variables.items() if name in reference},
        unresized_reference=None,
        detector=None,
    )


def _worst_run(
    runs: Runs, fails: Callable[[Arrays, Arrays], bool] = lambda expected, actual: False
) -> tuple[Arrays, Arrays, Arrays, float]:
    """Returns the sample on which the two sides differ most, their outputs, and that error.

    One that `fails` comes first, since boxes that only swap places also make a large error.
    """
    each_run = (
        (sample, expected, actual, _largest_error(expected, actual))
        for results in runs.actual.values()
        for sample, expected, actual in zip(runs.samples, runs.expected, results, strict=True)
    )
    return max(each_run, key=lambda run: (fails(run[1], run[2]), run[3]))


def _largest_error(expected: Arrays, actual: Arrays) -> float:
    checks = elements(expected, actual, 0.0)
    failed = (check.error for check in checks if check.verdict == "failed")
    return max((np.inf if error is None else error for error in failed), default=0.0)


def _save(file: Path, arrays: Arrays) -> None:
    np.savez(file, allow_pickle=True, **arrays)  # strings are arrays of objects
