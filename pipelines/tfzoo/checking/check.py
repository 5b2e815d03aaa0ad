"""Verifies a written result against its source, and words the verdict."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tfzoo.checking import behind, coverage, independence, verdicts
from tfzoo.checking.cuts import CutWriter, source_name
from tfzoo.checking.probes.plan import Plan
from tfzoo.checking.reference import Source, run_at_source_batch
from tfzoo.checking.runs import ILL_CONDITIONED, Run, Standard
from tfzoo.checking.verdicts import Finding
from tfzoo.config.schema import Config
from tfzoo.passes.frozen import FrozenModel
from tfzoo.records.verification import Coverage, Verification
from tfzoo.tasks import registry as tasks
from tfzoo_runtime.comparison.check import OutputCheck, overall
from tfzoo_runtime.comparison.values import FLOAT16_TOLERANCE, FLOAT32_TOLERANCE
from tfzoo_runtime.errors import TfzooError, listing
from tfzoo_runtime.model import EMULATOR, Description
from tfzoo_runtime.reference import Reference

_FINGERPRINT_VALUES = 32

INT8_WEIGHTS_TOLERANCE = 5e-2


class Fault(NamedTuple):
    """The run that failed a result, and what it was held to: the whole model, or a cut of it."""

    run: Run
    standard: Standard


def verify(
    frozen: FrozenModel,
    config: Config,
    folder: Path,
    precision: str,
    device: str | None,
    write_cut: CutWriter,
    source: Source | None = None,
) -> tuple[Verification, Fault | None]:
    """`precision` is that of the result's weights. It must pass on `device` and on the CPU.

    Unless it fails, a synthetic probe stays in the folder with the source's outputs, for `parity`.
    """
    tolerance, is_exact = tolerance_for(frozen, config, precision), precision == "float32"
    standard = Standard(frozen, tasks.for_model(config.model).compare, tolerance, is_exact)
    plan = Plan(frozen, config, Description(folder), is_exact, source)
    runs = standard.run(plan.probes(device == EMULATOR), folder, device)
    set_aside = {run.probe for run in runs if run.is_ill_conditioned and run.probe.kind == "usual"}
    if set_aside and not any(run.failures for run in runs):
        runs += standard.run(plan.replacements(2 * len(set_aside)), folder, device)

    unverified = list(frozen.unverified)
    unverified += [
        f"{run.probe.title}, which it refuses" for run in runs if run.was_refused and not run.device
    ]
    found = verdicts.findings(runs)
    if frozen.unresized_reference is not None and not _failed(found):
        try:
            found += _failures_at_source_batch(standard, runs[0])
        except TfzooError as reason:
            unverified.append(f"the change of batch size ({reason})")
    constant = [
        name
        for each in found
        if each.check.detail == verdicts.CONSTANT
        for name in each.check.outputs
    ]
    found += [
        Finding(OutputCheck(name, "inconclusive", None, "is random"), runs[0])
        for name in standard.random
    ]
    is_open = overall([each.check for each in found]) == "inconclusive"
    if is_open and config.model.outputs and independence.ignores_values(frozen):
        found = [independence.settled(each) for each in found]
    at_fault = standard
    if not _failed(found):
        found, at_fault = _with_what_lies_behind(found, standard, runs, write_cut)

    checks = [each.check for each in found]
    failures = _failed(found)
    covered = coverage.coverage_of(runs, plan, is_exact)
    if overall(checks) == "passed":
        unverified += [f"{c.tensor}, which {c.detail}" for c in checks if c.verdict != "passed"]
    decisive = [each.check for each in failures] or checks
    error = max((check.error for check in decisive if check.error is not None), default=None)
    stored = None if failures else _store_reference(runs, standard, config, folder)
    report = Verification(
        verdict=overall(checks),
        summary=_summary(found, error, tolerance, covered, unverified),
        ran="blob" if device == EMULATOR else config.target.name,
        error=error,
        tolerance=tolerance,
        reference=frozen.reference_name,
        inputs=plan.description,
        outputs=checks,
        unverified=unverified,
        fingerprint={n: fingerprint_of(v) for n, v in stored.actual.items()} if stored else {},
        coverage=covered,
        constant=constant,
    )
    return report, Fault(failures[0].run, at_fault) if failures else None


def tolerance_for(frozen: FrozenModel, config: Config, precision: str) -> float:
    if config.verify.tolerance is not None:
        return config.verify.tolerance
    if precision == "int8_weights":
        return INT8_WEIGHTS_TOLERANCE
    # Quantisation turns the least rounding error into a whole step.
    quantised = any(node.op.startswith("FakeQuant") for node in frozen.reference)
    return FLOAT16_TOLERANCE if quantised or precision == "float16" else FLOAT32_TOLERANCE


def _failed(found: list[Finding]) -> list[Finding]:
    return [each for each in found if each.check.verdict == "failed"]


def _failures_at_source_batch(standard: Standard, run: Run) -> list[Finding]:
    if run.is_ill_conditioned or run.failures:
        return []
    checks = standard.checks(*run_at_source_batch(standard.frozen, run.probe.inputs, run.actual))
    return _failed([Finding(check, run) for check in checks])


def _with_what_lies_behind(
    found: list[Finding], standard: Standard, runs: list[Run], write_cut: CutWriter
) -> tuple[list[Finding], Standard]:
    """Returns the findings once inner tensors have had their say, and the standard of a failure."""
    probes = [run.probe for run in runs if run.device is None and run.probe.kind != "spare"]
    graph, tolerance = standard.frozen.graph, standard.tolerance
    weak: list[str] = []
    strong: list[str] = []
    for check, _ in found:
        names = [name for name in check.outputs if name in standard.frozen.output_names]
        values = {name: [p.expected[name] for p in probes if name in p.expected] for name in names}
        is_telling = (behind.is_telling(each, tolerance) for each in values.values())
        has_vanished = (
            behind.is_vanished_sigmoid(graph.tensor(name), each, tolerance)
            for name, each in values.items()
        )
        if check.verdict == "passed" and any(is_telling):
            strong += names
        # No inner tensor vouches for any other output that differs.
        elif check.detail != ILL_CONDITIONED or all(has_vanished):
            weak += names
    look = behind.look_behind(standard, weak, strong, probes, write_cut) if weak else None
    if look is None:
        return found, standard
    inner = [
        each._replace(check=replace(each.check, tensor=source_name(each.check.tensor), tensors=[]))
        for each in verdicts.findings(look.runs)
    ]
    if not all(each.check.verdict == "passed" for each in inner):
        return found + _failed(inner), look.standard or standard

    def vouched(check: OutputCheck) -> OutputCheck:
        if check.verdict == "passed" or not set(check.outputs) & set(look.outputs):
            return check
        return replace(check, verdict="passed", detail=f"{check.detail}, but agrees further back")

    known = {each.check.tensor for each in found}
    added = [each for each in inner if each.check.tensor not in known]
    return [*(each._replace(check=vouched(each.check)) for each in found), *added], standard


def _store_reference(
    runs: list[Run], standard: Standard, config: Config, folder: Path
) -> Run | None:
    """Stores the first synthetic probe on which the result agreed, and returns its run."""
    doubted = {run.probe for run in runs if run.failures or run.is_ill_conditioned}
    for run in runs:
        probe = run.probe
        if run.device or probe.is_private or probe.kind == "edge" or probe in doubted:
            continue
        outputs = {name: v for name, v in probe.expected.items() if name not in standard.random}
        origin = "the source in TensorFlow"
        Reference(probe.inputs, outputs, origin, config.model.compare, standard.tolerance).save(
            folder
        )
        return run
    return None


def _summary(
    found: list[Finding],
    error: float | None,
    tolerance: float,
    covered: Coverage,
    unverified: list[str],
) -> str:
    checks = [each.check for each in found]
    verdict = overall(checks)
    if failures := _failed(found):
        run = failures[0].run
        shown = (f"{c.tensor} {c.detail}" for c, each in failures if each.probe is run.probe)
        return f"{listing(shown, 3)} (tolerance {tolerance:g}) on {run.probe}"
    if verdict == "passed":
        summary = f"matches the source to {error or 0:.1e} (tolerance {tolerance:g}) "
        summary += coverage.describe(covered)
    else:
        reasons = listing((f"{check.tensor} {check.detail}" for check in checks), 3)
        summary = (
            f"inconclusive: {reasons or 'no output can be compared'}. "
            "Give real inputs through model.data"
        )
    if covered.ill_conditioned:
        count = covered.ill_conditioned
        unverified = [*unverified, f"{count} input{'s' * (count > 1)} on which rounding decides"]
    return summary + (f"; not verified: {listing(unverified)}" if unverified else "")


def fingerprint_of(value: np.ndarray) -> list[float]:
    """Returns a few of an output's values, by which a rebuild notices drift."""
    if value.dtype.kind not in "fiub" or value.size == 0:
        return []
    places = np.linspace(0, value.size - 1, min(value.size, _FINGERPRINT_VALUES)).astype(int)
    return list(np.nan_to_num(value.ravel()[places].astype(float), posinf=0, neginf=0).tolist())
