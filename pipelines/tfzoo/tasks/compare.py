"""The comparisons of two sets of outputs that any task may use."""

from collections.abc import Mapping

import numpy as np

from tfzoo.records.verification import OutputCheck, Verdict

Outputs = Mapping[str, np.ndarray]
FLOAT32_TOLERANCE = 1e-3
FLOAT16_TOLERANCE = 2e-2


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
        return OutputCheck(name, "inconclusive", None, "is empty in the source too")
    if expected.dtype.kind not in "fc":
        # In a large map of classes, a near-tie may fall the other way.
        share = float(np.mean(expected != actual))
        verdict: Verdict = "passed" if share <= tolerance else "failed"
        return OutputCheck(name, verdict, share, f"differs in {share:.2%} of its values")
    finite = np.isfinite(expected)
    if not np.isfinite(actual[finite]).all():
        return OutputCheck(name, "failed", None, "holds NaN or infinity where the source does not")
    if not finite.any():
        return OutputCheck(name, "inconclusive", None, "is NaN or infinite in the source")
    if not np.array_equal(expected[np.isinf(expected)], actual[np.isinf(expected)]):
        return OutputCheck(name, "failed", None, "lacks the source's infinite values")
    scale = float(np.abs(expected[finite]).max()) or 1.0
    error = float(np.abs(expected[finite] - actual[finite]).max()) / scale
    verdict = "passed" if error <= tolerance else "failed"
    return OutputCheck(name, verdict, error, f"is off by {error:.2g} of its largest value")


def rows(expected: Outputs, actual: Outputs, tolerance: float) -> list[OutputCheck]:
    """Returns one verdict on outputs that have a row a detection, in whatever order.

    A near-tie in non-maximum suppression swaps a detection for its neighbour, so a few may stay
    unpaired, and more so with FP16 weights.
    """
    from scipy.optimize import linear_sum_assignment

    name = ", ".join(expected)
    wanted, got = _row_counts(expected), _row_counts(actual)
    widths_differ = any(expected[key].shape[1:] != actual[key].shape[1:] for key in expected)
    if len(wanted) > 1 or len(got) > 1 or widths_differ:
        return elements(expected, actual, tolerance)
    count, found = wanted.pop(), got.pop()
    if not count or not found:
        verdict: Verdict = "failed" if count or found else "inconclusive"
        return [OutputCheck(name, verdict, None, f"has {found} rows, and the source {count}")]
    distance = _row_distances(expected, actual, count, found)
    errors = distance[linear_sum_assignment(np.minimum(distance, 2 * tolerance))]
    paired = errors[errors <= tolerance]
    needed = 0.95 if tolerance < FLOAT16_TOLERANCE else 0.75
    verdict = "passed" if paired.size >= needed * max(count, found) else "failed"
    detail = f"has {paired.size} of the source's {count} rows among its {found}"
    return [OutputCheck(name, verdict, float(paired.max()) if paired.size else None, detail)]


def _row_counts(outputs: Outputs) -> set[int]:
    return {len(np.atleast_1d(value)) for value in outputs.values()}


def _row_distances(expected: Outputs, actual: Outputs, count: int, found: int) -> np.ndarray:
    """Returns the largest scaled difference of each of the source's rows from each of ours."""
    distance = np.zeros((count, found))
    for key in expected:
        wanted, got = (np.atleast_1d(side[key]).astype(float) for side in (expected, actual))
        wanted, got = wanted.reshape(count, -1), got.reshape(found, -1)
        # A column counts at its own scale, unless it is tiny beside the output's other columns.
        least_scale = np.abs(wanted).max() / 10 or 1.0
        scale = np.maximum(np.abs(wanted).max(axis=0), least_scale)
        differences = np.abs(wanted[:, None] - got[None]) / scale
        distance = np.maximum(distance, differences.max(axis=2))
    return np.nan_to_num(distance, nan=np.inf)
