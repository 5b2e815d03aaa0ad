"""The comparisons of two sets of outputs that any task may use."""

from __future__ import annotations

from dataclasses import replace
from typing import Mapping

import numpy as np

from tfzoo_runtime.comparison import scales
from tfzoo_runtime.comparison.check import OutputCheck, Verdict

Outputs = Mapping[str, np.ndarray]
FLOAT32_TOLERANCE = 1e-3
FLOAT16_TOLERANCE = 2e-2
EMPTY = "is empty in the source too"

_FEW_VALUES = 8  # so few may all be near-ties
_ROUNDED = 1e-5  # rows that typically differ by more were not computed in float32
_PAIRED = 0.95  # the share of rows that must be paired
_PAIRED_IF_ROUNDED = 0.75
_UNEXPLAINED = 0.1  # the share that may then have no neighbour, as at the list's end
_NEIGHBOUR = 0.1  # how far most values of a row lie from those of the row that it swapped with


def elements(expected: Outputs, actual: Outputs, tolerance: float) -> list[OutputCheck]:
    """Returns a verdict on each output, compared value by value."""
    return [_elements(name, expected[name], actual[name], tolerance) for name in expected]


def _elements(name: str, expected: np.ndarray, actual: np.ndarray, tolerance: float) -> OutputCheck:
    if expected.shape != actual.shape:
        shapes = f"has the shape {list(actual.shape)}, not {list(expected.shape)}"
        return OutputCheck(name, "failed", None, shapes)
    if expected.dtype != actual.dtype:
        return OutputCheck(name, "failed", None, f"is {actual.dtype}, not {expected.dtype}")
    if expected.size == 0:
        return OutputCheck(name, "inconclusive", None, EMPTY)
    if expected.dtype.kind not in "fc":
        return _discrete(name, expected, actual, tolerance)
    finite = np.isfinite(expected)
    if not np.isfinite(actual[finite]).all():
        return OutputCheck(name, "failed", None, "holds NaN or infinity where the source does not")
    if not finite.any():
        return OutputCheck(name, "inconclusive", None, "is NaN or infinite in the source")
    if not np.array_equal(expected[np.isinf(expected)], actual[np.isinf(expected)]):
        return OutputCheck(name, "failed", None, "lacks the source's infinite values")
    error = scales.largest_error(expected[finite], actual[finite])
    if error <= tolerance and finite.all() and (lost := _lost(name, expected, actual, tolerance)):
        return lost
    verdict: Verdict = "passed" if error <= tolerance else "failed"
    return OutputCheck(name, verdict, error, f"is off by {error:.2g} of its largest value")


def _discrete(name: str, expected: np.ndarray, actual: np.ndarray, tolerance: float) -> OutputCheck:
    """In a large map of classes, a near-tie may fall the other way."""
    differs = np.atleast_1d(expected != actual)
    share = float(differs.mean())
    if 0 < share <= tolerance:
        values, counts = np.unique(expected, return_counts=True)
        foreground = differs[np.atleast_1d(expected != values[counts.argmax()])]
        if foreground.size > _FEW_VALUES and (missed := foreground.mean()) > max(0.5, tolerance):
            detail = f"differs in {missed:.0%} of the values that are not its background"
            return OutputCheck(name, "failed", float(missed), detail)
    verdict: Verdict = "passed" if share <= tolerance else "failed"
    return OutputCheck(name, verdict, share, f"differs in {share:.2%} of its values")


def _lost(
    name: str, expected: np.ndarray, actual: np.ndarray, tolerance: float
) -> OutputCheck | None:
    """Returns the failure of a column that the output's larger ones would hide."""
    if (lost := scales.lost_column(expected, actual, tolerance)) is None:
        return None
    detail = f"is off by {lost.error:.2g} of its own size in column {lost.column}"
    return OutputCheck(name, "failed", lost.error, detail)


def rows(expected: Outputs, actual: Outputs, tolerance: float) -> list[OutputCheck]:
    """Returns one verdict on outputs that have a row a detection, in whatever order.

    A near-tie in non-maximum suppression swaps a detection for its neighbour, so a few may stay
    unpaired. More may where the paired rows show rounding; the tolerance has no say in that.
    """
    counts = _row_counts(expected), _row_counts(actual)
    widths_differ = any(expected[key].shape[1:] != actual[key].shape[1:] for key in expected)
    if len(counts[0]) > 1 or len(counts[1]) > 1 or widths_differ:
        return elements(expected, actual, tolerance)
    checks = _in_any_order(expected, actual, counts[0].pop(), counts[1].pop(), tolerance)
    return [c if c.tensor in expected else replace(c, tensors=list(expected)) for c in checks]


def _in_any_order(
    expected: Outputs, actual: Outputs, count: int, found: int, tolerance: float
) -> list[OutputCheck]:
    name = ", ".join(expected)
    if not count or not found:
        verdict: Verdict = "failed" if count or found else "inconclusive"
        return [OutputCheck(name, verdict, None, f"has {found} rows, and the source {count}")]
    wanted = {key: _table(expected[key]) for key in expected}
    got = {key: _table(actual[key]) for key in expected}
    if not all(np.isfinite(table).all() for table in wanted.values()):
        return elements(expected, actual, tolerance)
    if not all(np.isfinite(table).all() for table in got.values()):
        return [
            OutputCheck(name, "failed", None, "holds NaN or infinity where the source does not")
        ]
    units = [scales.of_columns(wanted[key], expected[key].dtype) for key in expected]
    return [_rows(name, wanted, got, np.hstack(units), tolerance)]


def _rows(
    name: str, wanted: Outputs, got: Outputs, units: np.ndarray, tolerance: float
) -> OutputCheck:
    source, result = (np.hstack(list(side.values())) / units for side in (wanted, got))
    differences = np.abs(source[:, None] - result[None])
    distance = differences.max(axis=2, initial=0)
    paired, partners = _pairs(distance, tolerance)
    errors = distance[paired, partners]
    error = float(errors.max()) if errors.size else None
    detail = f"has {errors.size} of the source's {len(source)} rows among its {len(result)}"

    # Rows that repeat, as padding does, agree without proving anything, so each counts once.
    distinct = len(np.unique(source, axis=0))
    misses = max(len(source), len(result)) - errors.size
    needed = _PAIRED
    if _shows_rounding(errors[source[paired].any(axis=1)]):
        leftovers = np.delete(np.delete(differences, paired, axis=0), partners, axis=1)
        unexplained = misses - _swaps(leftovers)
        if unexplained <= max(1, _UNEXPLAINED * distinct):
            needed = _PAIRED_IF_ROUNDED
    if distinct - misses < needed * distinct:
        return OutputCheck(name, "failed", error, detail)
    for key in wanted:
        if lost := _lost(key, wanted[key][paired], got[key][partners], tolerance):
            return OutputCheck(name, "failed", lost.error, f"{detail}, but {key} {lost.detail}")
    if not source.any() or distinct == 1 < len(source):
        return OutputCheck(name, "inconclusive", None, "is constant in the source too")
    return OutputCheck(name, "passed", error, detail)


def _shows_rounding(errors: np.ndarray) -> bool:
    return errors.size > 0 and bool(np.median(errors) > _ROUNDED)


def _swaps(differences: np.ndarray) -> int:
    """Returns how many of the unpaired rows have a neighbour among the other side's."""
    if not differences.size:
        return 0
    return len(_pairs(np.quantile(differences, 0.75, axis=2), _NEIGHBOUR)[0])


def _pairs(distance: np.ndarray, limit: float) -> tuple[np.ndarray, np.ndarray]:
    """Returns the source's rows that have a partner within the limit, and those partners."""
    from scipy.optimize import linear_sum_assignment

    ours, theirs = linear_sum_assignment(np.where(distance <= limit, distance, 2 * limit + 1))
    close = distance[ours, theirs] <= limit
    return ours[close], theirs[close]


def _row_counts(outputs: Outputs) -> set[int]:
    return {len(np.atleast_1d(value)) for value in outputs.values()}


def _table(values: np.ndarray) -> np.ndarray:
    values = np.atleast_1d(values)
    return values.reshape(len(values), -1).astype(float)
