"""Chooses the real numbers for a tensor's lowest and highest level."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from tfzoo.targets.int8.calibration.statistics import Statistics

STEPS = 255  # between the lowest level and the highest
_SHARES = np.geomspace(1, 1 / 4, 17)  # of an extreme, at which a range may end
_CHANNEL_HEADROOM = 1.5
_NARROWEST_CHANNEL = 1 / 256  # of its tensor's range


class Range(NamedTuple):
    low: float
    high: float


def widest(statistics: Statistics) -> Range:
    extremes = statistics.extremes()
    return Range(float(extremes.min(initial=0)), float(extremes.max(initial=0)))


def squared_error(clipping: np.ndarray, positions: ArrayLike, width: np.ndarray) -> np.ndarray:
    """Returns a value's mean squared error, given that of the peaks which a range cuts off.

    A peak, such as a small object's, means more than other values. So each channel's peak counts
    as many times as the square root of the channel's positions.
    """
    return clipping / np.sqrt(positions) + np.square(width / STEPS) / 12


def least_error(statistics: Statistics) -> Range:
    """Returns the range with the least error, from rounding and clipping together."""
    (lows, highs), (low, high) = statistics.extremes(), widest(statistics)
    clipping = _clipping_errors(-lows, -low)[:, None] + _clipping_errors(highs, high)
    errors = squared_error(clipping, statistics.positions, high * _SHARES - low * _SHARES[:, None])
    below, above = np.unravel_index(errors.argmin(), errors.shape)
    return Range(float(low * _SHARES[below]), float(high * _SHARES[above]))


def by_channel(statistics: Statistics, whole: Range) -> tuple[np.ndarray, np.ndarray]:
    """Returns each channel's limits, within those of the whole tensor."""
    lows, highs = _CHANNEL_HEADROOM * statistics.extremes()
    return (
        lows.min(0).clip(whole.low, _NARROWEST_CHANNEL * whole.low),
        highs.max(0).clip(_NARROWEST_CHANNEL * whole.high, whole.high),
    )


def _clipping_errors(peaks: np.ndarray, extreme: float) -> np.ndarray:
    """Returns the peaks' mean squared error for each share of the extreme."""
    at_risk = peaks[peaks > _SHARES[-1] * extreme]
    excess = np.maximum(at_risk - extreme * _SHARES[:, None], 0)
    return np.square(excess).sum(1) / peaks.size
