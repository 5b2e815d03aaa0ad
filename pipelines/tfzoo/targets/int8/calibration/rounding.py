"""Rounds a layer's weights so that its outputs change least, which is not to the nearest level.

Inputs are correlated, so the weights that are still to be rounded can make up for the error of
each one that has been. This is GPTQ (Frantar and others, 2022) across the channels, and error
diffusion across the taps. The bias then takes up what is left of the mean error.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import cholesky

from tfzoo.targets.int8.calibration.layers import Layer

_TAP_CORRELATION = 0.7  # between neighbouring positions of a picture or a signal
_DAMPING = 0.1
_MOST_CHANNELS = 4096  # whose correlations are worth the time
_BLOCK = 64


class Rounded(NamedTuple):
    levels: np.ndarray  # these broadcast, with the axes of the stored kernel
    steps: np.ndarray
    bias: np.ndarray | None

    @property
    def kernel(self) -> np.ndarray:
        """The real numbers. They keep each range's extreme, so a quantiser finds these steps."""
        return self.levels * self.steps


def rounded(layer: Layer, rows: np.ndarray | None) -> Rounded:
    """`rows` are samples of the layer's input, with a column for each channel."""
    shape = layer.kernel.shape
    kernel = layer.kernel.reshape(*shape[:2], -1)
    peaks = np.abs(kernel).max((1, 2) if layer.per_channel else None, keepdims=True)
    steps = np.maximum(peaks / layer.levels, np.finfo(np.float32).tiny)
    exact = kernel / steps
    if rows is None or layer.groups > 1 or shape[1] > _MOST_CHANNELS:
        order, feedback = np.arange(shape[1]), None
    else:
        order, feedback = _feedback(rows)
    levels = np.empty(kernel.shape, np.int8)
    levels[:, order] = _levels(np.ascontiguousarray(exact[:, order].T), layer.levels, feedback).T
    bias = layer.bias
    if bias is not None and rows is not None:
        errors = ((levels - exact) * steps).sum(2)
        bias = bias - (errors * layer.by_weight(rows.mean(0))).sum(1)
    as_stored = np.argsort(layer.axes)
    steps = steps.reshape(-1, *[1] * (len(shape) - 1))
    return Rounded(levels.reshape(shape).transpose(as_stored), steps.transpose(as_stored), bias)


def _feedback(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Returns the channels, strongest first, and how much of each earlier error each takes over."""
    rows = rows / (np.abs(rows).max() or 1)
    weakest_first = np.argsort(np.square(rows).sum(0), kind="stable")
    factor = cholesky(_second_moments(rows[:, weakest_first]), lower=True, check_finite=False)
    shares = (factor / factor.diagonal())[::-1, ::-1].T
    return weakest_first[::-1], np.ascontiguousarray(shares, np.float32)


def _second_moments(rows: np.ndarray) -> np.ndarray:
    """Few rows show correlations that are not there, so these shrink, as by Ledoit and Wolf."""
    count, means, spreads = len(rows), rows.mean(0), rows.std(0)
    scores = (rows - means) / np.where(spreads > 0, spreads, 1)
    moments, squares = scores.T @ scores / count, np.square(scores, dtype=float)
    np.fill_diagonal(moments, 0)
    found = np.square(moments).sum(dtype=float)
    by_chance = ((np.square(squares.sum(1)) - np.square(squares).sum(1)).mean() - found) / count
    trusted = float(np.clip(1 - by_chance / found, 0, 1)) if found else 0
    moments *= np.outer(trusted * spreads, spreads)
    moments += np.outer(means, means)
    powers = np.square(means) + np.square(spreads)
    np.fill_diagonal(moments, (1 + _DAMPING) * powers + 1e-4 * (powers.mean() or 1))
    return moments


def _levels(exact: np.ndarray, most: int, feedback: np.ndarray | None) -> np.ndarray:
    """Rounds weights that are ordered by tap, by input and by output."""
    levels, errors = np.empty_like(exact), np.zeros_like(exact[0])
    for weights, chosen in zip(exact, levels, strict=True):
        is_extreme = np.abs(weights) > most - 1e-3
        low, high = (np.where(is_extreme, np.rint(weights), end) for end in (-most, most))
        wanted = weights + _TAP_CORRELATION * errors
        if feedback is None:
            chosen[:] = np.rint(wanted).clip(low, high)
            errors = wanted - chosen
            continue
        for start in range(0, len(wanted), _BLOCK):
            block = slice(start, start + _BLOCK)
            aims = wanted[block] + feedback[block, :start] @ errors[:start]
            for row, aim in enumerate(aims, start):
                aim += feedback[row, start:row] @ errors[start:row]
                chosen[row] = np.minimum(np.maximum(np.rint(aim), low[row]), high[row])
                errors[row] = wanted[row] - chosen[row]
    return levels
