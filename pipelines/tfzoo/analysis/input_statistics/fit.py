"""Works out the mean and the deviation of a layer's inputs from those of its outputs.

An output's mean is the sum of its weights times the inputs' means, which least squares inverts.
Its variance is `w' C w`. The covariance C is taken to be a variance, times a correlation that
decays with distance, times one between channels, and a grid search finds the three.
"""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tfzoo.analysis.input_statistics.first_layers import FirstLayer

_NEIGHBOUR_CORRELATIONS = (0, 0.3, 0.5, 0.65, 0.75, 0.82, 0.88, 0.92, 0.95, 0.97, 0.985, 0.995)
_CHANNEL_CORRELATIONS = (0, 0.3, 0.6, 0.75, 0.85, 0.92, 0.96, 0.99, 1)
_FEWEST_OUTPUTS = 6
_OUTPUTS_PER_UNKNOWN = 2
_DEAD = 1e-3  # of the largest kernel's norm; weight decay leaves such outputs with stale statistics
_RICHER_MUST_LEAVE = 0.5  # of the scatter, for an explanation with more unknowns to be taken
_MOST_LEFT_OVER = 0.8
_GOOD_SCATTER = 0.7  # as a share of the scatter that the variances have unexplained
# These three are in deviations.
_EXACT_MEANS = 0.02
_CLOSE_MEANS = 0.15
_MEAN_ERROR = 0.15


class Moments(NamedTuple):
    """Each array has an entry for each of the layer's input channels."""

    mean: np.ndarray
    std: np.ndarray


class _Spread(NamedTuple):
    """One explanation of the outputs' variances."""

    variance: np.ndarray  # by input channel
    scatter: float  # the deviation of the log of the real variances over the explained ones
    left_over: float = 0  # the share that the statistics still have of their initial 0 and 1


class _Means(NamedTuple):
    """One explanation of the outputs' means."""

    mean: np.ndarray  # by input channel
    residual: float  # in the outputs' deviations


def fit(layer: FirstLayer) -> Moments | None:
    """Returns the moments of what the layer reads, or None where they explain too little."""
    if layer.kernel is None:
        has_moved = np.abs(layer.variance - 1).max() > 0.25 or np.abs(layer.mean).max() > 0.1
        is_standard = np.abs(layer.variance - 1).max() < 0.05
        return Moments(layer.mean, np.sqrt(layer.variance)) if has_moved or is_standard else None
    norms = np.sqrt(np.square(layer.kernel).reshape(-1, len(layer.mean)).sum(axis=0))
    alive = (norms > _DEAD * norms.max()) & (layer.variance > 0)
    if alive.sum() < _FEWEST_OUTPUTS:
        return None
    kernel, places = _without_copies(layer.kernel[..., alive], layer)
    variance = layer.variance[alive]

    spread = _spread(kernel, variance)
    std, gathered = np.sqrt(spread.variance), 1 - spread.left_over
    sums = kernel.reshape(-1, *kernel.shape[-2:]).sum(axis=0).T
    means = _means(sums, (layer.mean / gathered - layer.bias)[alive], variance / gathered, std)
    if means is None or not _is_trusted(spread, means, variance):
        return None
    return Moments(means.mean[places], std[places])


def _is_trusted(spread: _Spread, means: _Means, variance: np.ndarray) -> bool:
    """Returns whether the variances are well explained, or roughly so beside exact means."""
    unexplained = np.log(variance).std()
    if spread.scatter < _GOOD_SCATTER * unexplained:
        return True
    left_initial_value = np.abs(np.log2(variance)).max() > 1
    return left_initial_value and means.residual < _EXACT_MEANS and spread.scatter < 1


def _without_copies(kernel: np.ndarray, layer: FirstLayer) -> tuple[np.ndarray, np.ndarray]:
    """Returns the kernel with one channel for all copies of a channel, and each one's place."""
    keys = [each if each.place is not None else i for i, each in enumerate(layer.channels)]
    numbers = {key: number for number, key in enumerate(dict.fromkeys(keys))}
    places = np.array([numbers[key] for key in keys])
    if len(numbers) == len(keys):
        return kernel, places
    return np.einsum("...co,cg->...go", kernel, np.eye(len(numbers))[places]), places


def _unit_variances(kernel: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yields the outputs' variances for inputs of variance 1, at each smoothness.

    The first array is what each channel adds if they are independent, and the second the
    variances if all channels are equal.
    """
    window = [size for size in kernel.shape[:-2] if size > 1]
    kernel = kernel.reshape(*window, *kernel.shape[-2:])
    taps = tuple(range(len(window)))
    for decays in itertools.product(_NEIGHBOUR_CORRELATIONS, repeat=min(len(window), 2)):
        blurred = kernel
        for axis, size in enumerate(window):
            distances = np.abs(np.subtract.outer(np.arange(size), np.arange(size)))
            correlation = float(decays[min(axis, 1)]) ** distances
            blurred = np.moveaxis(np.tensordot(correlation, blurred, (1, axis)), 0, axis)
        together = kernel.sum(axis=-2) * blurred.sum(axis=-2)
        yield (kernel * blurred).sum(axis=taps), together.sum(axis=taps)


def _spread(kernel: np.ndarray, variance: np.ndarray) -> _Spread:
    """Returns one variance for all channels, unless a richer explanation is far better."""
    channels, outputs = kernel.shape[-2:]
    shared = _CHANNEL_CORRELATIONS if channels > 1 else (0,)
    plain, richer = [], []
    for by_channel, together in _unit_variances(kernel):
        apart = by_channel.sum(axis=0)
        units = np.maximum([(1 - each) * apart + each * together for each in shared], 1e-30)
        ratios = np.log(variance / units)
        gains = np.exp(np.median(ratios, axis=1))
        for unit, gain, deviation in zip(units, gains, ratios.std(axis=1), strict=True):
            plain.append(_Spread(np.full(channels, gain), deviation))
            richer += _after_short_training(unit, variance, channels)
        if 1 < channels <= outputs / (2 * _OUTPUTS_PER_UNKNOWN):
            own, scatter = _regress(by_channel.T, variance)
            richer += [_Spread(own, scatter)] if own.min() > 0 else []
    scatters = np.maximum([each.scatter for each in plain], 1e-9)
    best = min(richer, key=lambda each: each.scatter, default=None)
    if best is not None and best.scatter < _RICHER_MUST_LEAVE * scatters.min():
        return best
    # Where few outputs leave the smoothness open, each counts by how likely it is.
    likelihoods = (scatters.min() / scatters) ** (outputs - 1)
    logs = np.average([np.log(each.variance) for each in plain], axis=0, weights=likelihoods)
    return _Spread(np.exp(logs), scatters.min())


def _after_short_training(unit: np.ndarray, variance: np.ndarray, channels: int) -> list[_Spread]:
    """Returns the explanation in which the moving variances keep some of their initial 1."""
    (gain, left_over), scatter = _regress(np.column_stack([unit, np.ones_like(unit)]), variance)
    if gain <= 0 or not 0 < left_over < _MOST_LEFT_OVER:
        return []
    return [_Spread(np.full(channels, gain / (1 - left_over)), scatter, left_over)]


def _regress(design: np.ndarray, variance: np.ndarray) -> tuple[np.ndarray, float]:
    """Returns the coefficients with the least relative error, and the scatter that they leave."""
    solution = np.linalg.lstsq(design / variance[:, None], np.ones_like(variance))[0]
    explained = np.maximum(design @ solution, 1e-30)
    return solution, float(np.sqrt(np.square(np.log(variance / explained)).mean()))


def _means(
    sums: np.ndarray, mean: np.ndarray, variance: np.ndarray, std: np.ndarray
) -> _Means | None:
    """Returns a mean for each channel or, where that is not determined, one for all."""
    outputs, channels = sums.shape
    wanted = mean / np.sqrt(variance)
    by_channel = sums / np.sqrt(variance)[:, None]
    for design in (by_channel, by_channel.sum(axis=1, keepdims=True)):
        unknowns = design.shape[1]
        if outputs < _OUTPUTS_PER_UNKNOWN * unknowns or np.linalg.matrix_rank(design) < unknowns:
            continue
        inverse = np.linalg.pinv(design)
        solution = inverse @ wanted
        residual = np.sqrt(np.square(wanted - design @ solution).sum() / (outputs - unknowns))
        errors = residual * np.linalg.norm(inverse, axis=1)
        allowed = _CLOSE_MEANS * max(1, 2 * np.sqrt(np.square(wanted).mean()))
        if residual < allowed and (errors < _MEAN_ERROR * std).all():
            return _Means(np.broadcast_to(solution, channels), residual)
    return None
