"""Cross-layer equalisation: evens out a tensor's channels, and leaves the model's outputs alone.

All channels share one range, in which a faint one gets few levels. So the layers that make a faint
channel multiply it by a factor, and those that read it divide their weights by the same.
"""

from collections.abc import Mapping

import numpy as np

from tfzoo.targets.int8.calibration.layers import Stream
from tfzoo.targets.int8.calibration.ranges import squared_error
from tfzoo.targets.int8.calibration.statistics import Statistics

_FAINTEST = 1 / 32  # of the strongest channel
# At 1 all channels would be equal, which costs the readers' weights more than it gains.
_STRENGTHS = (0, 0.25, 0.5)


def equalise(stream: Stream, statistics: Mapping[str, Statistics]) -> None:
    """Edits the weights and the statistics of a stream that only layers and links touch."""
    measured = [statistics[tensor] for tensor in stream.tensors if tensor in statistics]
    channels = {each.channels for each in measured}
    channels |= {len(layer.kernel) for layer in stream.makers}
    channels |= {layer.input_channels for layer in stream.readers}
    if not (measured and stream.makers and stream.readers) or len(channels) > 1:
        return
    peaks = np.stack([np.abs(each.extremes()).max(0) for each in measured])
    positions = np.array([each.positions for each in measured])
    factors = _factors(peaks, _best_strength(peaks, positions))
    for layer in stream.makers:
        if not layer.per_channel:  # then no output may widen the range of all weights
            largest = np.abs(layer.kernel).reshape(len(factors), -1).max(1)
            factors = 1 / np.maximum(1 / factors, _shares(largest))
    for layer in stream.makers:
        layer.kernel.T[...] *= factors
        if layer.bias is not None:
            layer.bias *= factors
    for layer in stream.readers:
        layer.kernel.T[...] /= layer.by_weight(factors).T
    for each in measured:
        each.factors = factors


def _factors(peaks: np.ndarray, strength: float) -> np.ndarray:
    """`peaks` are by tensor, by sample and by channel."""
    shares = _shares(peaks.max(1)).max(0)
    return np.where(shares > 0, np.maximum(shares, _FAINTEST) ** -strength, 1)


def _best_strength(peaks: np.ndarray, positions: np.ndarray) -> float:
    """Tries each on samples that did not set the factors, as a channel may be faint by chance."""
    halves = peaks[:, ::2], peaks[:, 1::2]
    if not halves[1].size:
        return 0

    def errors(strength: float, seen: np.ndarray, unseen: np.ndarray) -> np.ndarray:
        factors = _factors(seen, strength)
        limits = (seen * factors).max((1, 2), keepdims=True) / factors
        clipping = np.square(np.maximum(unseen - limits, 0)).mean((1, 2))
        return squared_error(clipping, positions, np.sqrt(np.square(limits).mean((1, 2))))

    found = np.array([errors(e, *halves) + errors(e, *halves[::-1]) for e in _STRENGTHS])
    return _STRENGTHS[int((found / np.where(found[0] > 0, found[0], 1)).sum(1).argmin())]


def _shares(peaks: np.ndarray) -> np.ndarray:
    greatest = peaks.max(-1, keepdims=True)
    return peaks / np.where(greatest > 0, greatest, 1)
