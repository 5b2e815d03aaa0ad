"""Turns the outputs of the source and of a result into one verdict for each output."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import replace

import numpy as np

from tfzoo.checking.reference import Arrays
from tfzoo.records.verification import OutputCheck
from tfzoo_runtime.comparison.check import WORST_FIRST, overall

__all__ = ["compare_pairs", "overall", "unless_constant", "worst_of_each"]

Comparison = Callable[[Arrays, Arrays, float], list[OutputCheck]]
_ROUNDING = 1e-5


def compare_pairs(
    pairs: Iterable[tuple[Arrays, Arrays]],
    comparison: Comparison,
    tolerance: float,
    left_out: Collection[str],
) -> list[OutputCheck]:
    """Returns each output's worst check over the pairs of expected and actual outputs."""
    checks: list[OutputCheck] = []
    for expected, actual in pairs:
        if compared := {name: value for name, value in expected.items() if name not in left_out}:
            checks += comparison(compared, {name: actual[name] for name in compared}, tolerance)
    return worst_of_each(checks)


def worst_of_each(checks: list[OutputCheck]) -> list[OutputCheck]:
    worst: dict[str, OutputCheck] = {}
    for check in sorted(checks, key=lambda c: (WORST_FIRST.index(c.verdict), -(c.error or 0))):
        worst.setdefault(check.tensor, check)
    return list(worst.values())


def unless_constant(
    check: OutputCheck, expected: list[Arrays], actual: list[Arrays]
) -> OutputCheck:
    """Agreement on an output that never changes proves nothing."""
    names = check.tensor.split(", ")  # a comparison of several outputs at once names them all
    if check.verdict != "passed" or not all(name in expected[0] for name in names):
        return check

    def spread_of(runs: list[Arrays]) -> float:
        return max(_spread([outputs[name] for outputs in runs]) for name in names)

    spread = spread_of(expected)
    if spread == 0:
        return replace(check, verdict="inconclusive", detail="is constant in the source too")
    if spread > _ROUNDING and spread_of(actual) == 0:
        return replace(check, verdict="failed", detail="is constant where the source's is not")
    return check


def _spread(samples: list[np.ndarray]) -> float:
    """How far the samples differ from each other, or a single sample within itself."""
    first, last = samples[0], samples[-1]
    if first.shape != last.shape or (len(samples) == 1 and first.size == 1):
        return 1.0
    if len(samples) == 1:
        last = first.ravel()[:1]
    if first.dtype.kind not in "fc":
        return float(np.any(first != last))
    first, last = np.nan_to_num(first, posinf=0, neginf=0), np.nan_to_num(last, posinf=0, neginf=0)
    return float(np.abs(first - last).max(initial=0) / (np.abs(first).max(initial=0) or 1))
