"""Calibrates a model once, for every choice of its layers that a quantiser may write."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from tfzoo.display import console
from tfzoo.targets.int8.calibration import ranges
from tfzoo.targets.int8.calibration.equalisation import equalise
from tfzoo.targets.int8.calibration.layers import Flow, Layer, streams
from tfzoo.targets.int8.calibration.rounding import rounded
from tfzoo.targets.int8.calibration.statistics import Statistics


class Weights(NamedTuple):
    """What is to be stored in place of a layer's own weights."""

    layer: Layer
    kernel: np.ndarray
    bias: np.ndarray | None
    steps: np.ndarray | None  # between the kernel's levels; None for a layer that stays float


class Plan:
    def __init__(self, flow: Flow, observed: Iterable[Mapping[str, Any]], samples: int) -> None:
        """`observed` has, for each sample, the values of the tensors that may be quantised."""
        self._layers, found = flow.layers, list(streams(flow))
        axes = {tensor: each.channel_axis for each in found for tensor in each.tensors}
        self._statistics = _measured(observed, samples, axes, {e.input for e in flow.layers})
        inner = [each for each in found if set(flow.ends).isdisjoint(each.tensors)]
        for stream in inner:
            if flow.pinned.isdisjoint(stream.tensors):
                equalise(stream, self._statistics)
        # Only between layers is a tensor known to hold features, of which a few may be cut off.
        self._features = {t for each in inner if each.readers for t in each.tensors}
        with threadpool_limits(1, "blas"):  # the products are small, so more threads only spin
            self._rounded = {
                layer: rounded(layer, self._rows(layer))
                for layer in console.progress(flow.layers, "rounding the weights")
            }
        self.ranges = {
            name: (ranges.least_error if name in self._features else ranges.widest)(each)
            for name, each in self._statistics.items()
        }

    def channel_ranges(self, tensor: str, channels: int) -> np.ndarray:
        """Returns a row of lower limits and one of upper limits, with a column for each channel."""
        statistics, whole = self._statistics[tensor], self.ranges[tensor]
        if statistics.channels == channels > 1:
            return np.stack(ranges.by_channel(statistics, whole))
        return np.array(whole)[:, None].repeat(channels, 1)

    def weights(self, in_int8: Collection[str]) -> Iterator[Weights]:
        """Yields them for every layer, since equalisation has changed the float ones too."""
        for layer in self._layers:
            if layer.name in in_int8:
                made = self._rounded[layer]
                yield Weights(layer, made.kernel, made.bias, made.steps)
            else:
                yield Weights(layer, layer.stored, layer.bias, None)

    def _rows(self, layer: Layer) -> np.ndarray | None:
        known = self._statistics.get(layer.input)
        return known.rows() if known and known.channels == layer.input_channels else None


def _measured(
    observed: Iterable[Mapping[str, Any]],
    samples: int,
    axes: Mapping[str, int],
    layer_inputs: Collection[str],
) -> dict[str, Statistics]:
    statistics: dict[str, Statistics] = {}
    rng = np.random.default_rng(0)
    for values in observed:
        for name, value in values.items():
            if value.dtype == np.float32 and value.size:
                if name not in statistics:
                    keeps_rows = name in layer_inputs and name in axes
                    statistics[name] = Statistics(axes.get(name), samples, keeps_rows)
                statistics[name].add(value, rng)
    return statistics
