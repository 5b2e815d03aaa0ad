"""The sizes that errors are measured against, so that large values do not hide small ones."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

_MASKING = 1e3  # a negative value past this, and far from all others, only rules something out
_FAR = 100
_OTHER_UNIT = 20  # a column that varies this many times less than another is in another unit
_MOST_COLUMNS = 256  # a longer axis runs over places or time
_WHOLE_STEP = 1e-3  # as a unit, it makes a difference of one exceed any tolerance


class LostColumn(NamedTuple):
    column: int
    error: float  # as a share of the column's own size


def largest_error(expected: np.ndarray, actual: np.ndarray) -> float:
    """Returns the largest difference, as a share of the largest value.

    Values that mask logits, such as -1e9, set the scale only for themselves.
    """
    sizes, differences = np.abs(expected), np.abs(expected - actual)
    largest = float(sizes.max()) or 1.0
    error = float(differences.max()) / largest
    if largest > _MASKING:
        ordinary = sizes < largest / 2
        rest = max(float(sizes.max(where=ordinary, initial=0)), 1.0)
        if np.real(expected[~ordinary]).max() < 0 and rest * _FAR < largest:
            return max(error, float(differences.max(where=ordinary, initial=0)) / rest)
    return error


def lost_column(expected: np.ndarray, actual: np.ndarray, tolerance: float) -> LostColumn | None:
    """Returns a small column that is plainly wrong, such as the scores beside pixel coordinates."""
    if expected.ndim < 2 or expected.dtype.kind != "f":
        return None
    for axis in (2, 1) if expected.ndim == 3 else (-1,):  # a list of boxes comes either way round
        if 1 < (width := expected.shape[axis]) <= _MOST_COLUMNS:
            tables = (np.moveaxis(side, axis, -1).reshape(-1, width) for side in (expected, actual))
            wanted, got = tables
            if lost := _lost_in_table(wanted, got, tolerance):
                return lost
    return None


def _lost_in_table(wanted: np.ndarray, got: np.ndarray, tolerance: float) -> LostColumn | None:
    not_padding = wanted.any(axis=1)
    if not not_padding.any():
        return None
    wanted, got = wanted[not_padding].astype(float), got[not_padding].astype(float)
    spread = wanted.std(axis=0)
    # A channel that a ReLU barely lets through is small too, but rounding may well flip it.
    dense = np.count_nonzero(wanted, axis=0) > len(wanted) / 2
    for index in np.flatnonzero(dense & (spread * _OTHER_UNIT < spread.max())):
        differences = wanted[:, index] - got[:, index]
        error = float(np.linalg.norm(differences) / np.linalg.norm(wanted[:, index]))
        allowed = max(tolerance, min(10 * tolerance, 0.25))
        if error > allowed and np.abs(differences).max() > tolerance:
            return LostColumn(int(index), error)
    return None


def of_columns(table: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """Returns the unit in which each column of a list of detections is compared."""
    own = np.abs(table).max(axis=0)
    if dtype.kind != "f" and len(own) == 1:  # a class or an index
        return np.array([_WHOLE_STEP])
    # A column counts at its own scale, unless it is tiny beside the output's other columns.
    units = np.maximum(own, own.max(initial=0) / 10 or 1.0)
    could_be_scores = (table.min(axis=0) >= 0) & (own <= 1)
    return np.where(could_be_scores, np.minimum(units, 1), units)
