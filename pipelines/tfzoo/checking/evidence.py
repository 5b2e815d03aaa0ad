"""Looks into a failed verification, and keeps what it takes to see the fault again."""

import shutil
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

from tfzoo.checking.check import Fault
from tfzoo.checking.cuts import CutWriter, cut_at, run_cut, source_name
from tfzoo.checking.departure import Limit, first_departure
from tfzoo.checking.probes.probe import NARROW_THE_INPUTS
from tfzoo.config.schema import Config
from tfzoo.data.dataset import Sample
from tfzoo.display import activity, console
from tfzoo.graph import Tensor
from tfzoo.records.verification import Departure, Verification
from tfzoo.storage.cache import PROVISIONAL, Cache
from tfzoo_runtime.errors import TfzooError

_NEAR_MISS = 3  # times the tolerance


def investigate(
    failed: Verification,
    fault: Fault,
    config: Config,
    folder: Path,
    write_cut: CutWriter,
    limit: Limit,
) -> Verification:
    """Returns the report with its `departure` and `evidence`. The result leaves `folder`."""
    (run, standard), frozen = fault, fault.standard.frozen
    wanted, got = _by_source_name(run.probe.expected), _by_source_name(run.actual)

    def trial(tensor: Tensor) -> float | None:
        try:
            _, runs = run_cut(standard, cut_at(frozen, [tensor]), [run.probe], write_cut)
        except TfzooError:
            return None
        worst = max(runs, key=lambda each: (bool(each.failures), each.checks[0].error or 0))
        # A cut that does not run shows something only if the whole did not run either.
        if worst.is_ill_conditioned or (run.actual and not worst.actual):
            return None
        wanted.update(_by_source_name(worst.probe.expected))
        got.update(_by_source_name(worst.actual))
        (check,) = worst.checks
        return np.inf if worst.failures and check.error is None else check.error or 0.0

    console.say(f"The result is wrong: {failed.summary}.")
    console.say(f"Looking for the first layer that is wrong, for up to {limit.seconds:g} s.")
    named = {name for check in run.failures for name in check.outputs}
    wrong = [name for name in frozen.output_names if name in named] or frozen.output_names
    finding = f"Verification failed: {failed.summary}."
    with activity.during("it sought the first wrong layer", activity.SKIP_TRIALS, finding):
        departure = first_departure(frozen, wrong, trial, failed.tolerance, limit)

    def keep(into: Path) -> dict[str, bool]:
        shutil.copytree(folder, into / "result", copy_function=shutil.move)
        for name, arrays in (("inputs", run.probe.inputs), ("source", wanted), ("result", got)):
            np.savez(into / name, allow_pickle=True, **arrays)  # strings are arrays of objects
        return {PROVISIONAL: True}  # so that the next failure of this job replaces it

    evidence = str(Cache(config.cache).entry("evidence", asdict(config), keep).folder)
    return replace(failed, departure=departure, search_ran_out=limit.ran_out, evidence=evidence)


def explain(failed: Verification, fault: Fault) -> str:
    """Returns the message that ends the job."""
    lines = [f"Verification failed: {failed.summary}."]
    if failed.departure:
        lines.append(_describe(failed.departure))
    elif not failed.search_ran_out:
        lines.append("No earlier tensor was found to differ.")
    if failed.search_ran_out:
        lines.append("The search for the layer ran out of time. Raise verify.search_seconds.")
    if fault.run.probe.kind == "edge":
        narrower = NARROW_THE_INPUTS
    else:
        narrower = (
            "If real inputs are unlike this one, give model.data, or their `range` in model.inputs."
        )
    kept = "The rejected result, its inputs and the values of both sides are in"
    lines.append(f"{kept} {failed.evidence}. {narrower}")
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
        return text
    if departure.before is None:
        return f"{text} Only the inputs can be compared before it."
    return f"{text} Before it, {departure.before} {off_by(departure.error_before)}."


def _by_source_name(outputs: Sample) -> Sample:
    return {source_name(name): values for name, values in outputs.items()}
