"""Turns the runs of a result into one verdict for each output."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tfzoo.checking.runs import ILL_CONDITIONED, Run
from tfzoo_runtime.comparison.check import WORST_FIRST, OutputCheck

CONSTANT = "is constant in the source too"
_ROUNDING = 1e-5


class Finding(NamedTuple):
    """An output's verdict, and the run that decided it."""

    check: OutputCheck
    run: Run


def findings(runs: Sequence[Run]) -> list[Finding]:
    """Returns each output's worst check. Of failures, that on a usual probe goes first."""
    by_output: dict[str, list[Finding]] = {}
    for run in runs:
        for check in run.checks if run.probe.kind != "spare" else ():
            by_output.setdefault(check.tensor, []).append(Finding(check, run))
    return [_decisive(each) for each in by_output.values()]


def _decisive(found: list[Finding]) -> Finding:
    def rank(each: Finding) -> tuple[int, bool, float]:
        is_late = each.check.verdict == "failed" and each.run.probe.kind != "usual"
        return WORST_FIRST.index(each.check.verdict), is_late, -(each.check.error or 0)

    worst = min(found, key=rank)
    if worst.check.verdict == "failed":
        return worst
    usual = [each for each in found if each.run.probe.kind == "usual"]
    set_aside = [each for each in usual if each.check.detail == ILL_CONDITIONED]
    if set_aside and len(set_aside) >= sum(each.check.verdict == "passed" for each in usual):
        return set_aside[0]
    agreed = [each.run for each in found if each.check.verdict == "passed"]
    return worst._replace(check=_unless_constant(worst.check, agreed)) if agreed else worst


def _unless_constant(check: OutputCheck, runs: list[Run]) -> OutputCheck:
    """Agreement on an output that never changes proves nothing."""
    runs = [run for run in runs if run.device == runs[0].device]
    if not set(check.outputs) <= runs[0].probe.expected.keys():
        return check
    alike = [run for run in runs if run.probe.shapes == runs[0].probe.shapes]
    if any(len({run.actual[name].shape for run in alike}) > 1 for name in check.outputs):
        return check  # its size follows the inputs' values
    in_source = max(spread([run.probe.expected[name] for run in runs]) for name in check.outputs)
    if in_source == 0:
        return replace(check, verdict="inconclusive", detail=CONSTANT)
    in_result = max(spread([run.actual[name] for run in runs]) for name in check.outputs)
    if in_source > _ROUNDING and in_result == 0:
        return replace(check, verdict="failed", detail="is constant where the source's is not")
    return check


def spread(samples: list[np.ndarray]) -> float:
    """Returns how far the samples differ from the first, or a single one within itself."""
    first, *others = samples
    if not others:
        return _gap(first, first.ravel()[:1]) if first.size > 1 else 1.0
    gaps = (_gap(*_comparable(first, other)) for other in others)
    largest = 0.0
    while largest <= _ROUNDING and (gap := next(gaps, None)) is not None:
        largest = max(largest, gap)
    return largest


def _comparable(first: np.ndarray, other: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of arrays of different sizes, it returns the extremes."""
    if first.shape == other.shape:
        return first, other
    if not first.size or not other.size:
        return np.array(first.size), np.array(other.size)
    return np.array([first.min(), first.max()]), np.array([other.min(), other.max()])


def _gap(first: np.ndarray, other: np.ndarray) -> float:
    if first.dtype.kind not in "fc":
        return float(np.any(first != other))
    first, other = (np.nan_to_num(each, posinf=0, neginf=0) for each in (first, other))
    return float(np.abs(first - other).max(initial=0) / (np.abs(first).max(initial=0) or 1))
