"""What calibration keeps of a tensor's values, in memory that does not grow with the samples."""

import math

import numpy as np

_MOST_EXTREMES = 128  # further samples share an entry with an earlier one
_ROWS = 1024


class Statistics:
    """Each channel's extremes in each sample, and all channels' values at some positions."""

    def __init__(self, channel_axis: int | None, samples: int, keeps_rows: bool) -> None:
        """Without a `channel_axis`, the tensor counts as one channel."""
        self._axis = channel_axis
        self._rows_per_sample = math.ceil(_ROWS / samples) if keeps_rows else 0
        self._extremes: list[np.ndarray] = []
        self._rows: list[np.ndarray] = []
        self._samples = self._positions = 0
        self.factors: np.ndarray | float = 1.0  # by which the channels have since been scaled

    def add(self, value: np.ndarray, rng: np.random.Generator) -> None:
        value = self._by_channel(value)
        if not np.isfinite(extremes := _extremes_of(value)).all():  # no level stands for those
            extremes = _extremes_of(value := np.nan_to_num(value, posinf=0, neginf=0))
        if self._extremes and extremes.shape != self._extremes[0].shape:
            self._forget_channels()
            self.add(value, rng)
            return
        if self._samples < _MOST_EXTREMES:
            self._extremes.append(extremes)
        else:
            low, high = self._extremes[self._samples % _MOST_EXTREMES]
            low[:], high[:] = np.minimum(low, extremes[0]), np.maximum(high, extremes[1])
        before, _, after = value.shape
        if self._rows_per_sample and len(self._rows) < _ROWS:
            places = rng.choice(before * after, min(self._rows_per_sample, before * after), False)
            self._rows.append(value[places // after, :, places % after])
        self._samples += 1
        self._positions += before * after

    @property
    def channels(self) -> int:
        return self._extremes[0].shape[1]

    @property
    def positions(self) -> float:
        """The number of values from which each of the extremes was taken."""
        return self._positions / len(self._extremes)

    def extremes(self) -> np.ndarray:
        """Returns the least and the greatest values, each by sample and by channel."""
        return np.stack(self._extremes, 1) * self.factors

    def rows(self) -> np.ndarray | None:
        return np.concatenate(self._rows) * self.factors if self._rows else None

    def _by_channel(self, value: np.ndarray) -> np.ndarray:
        """Returns it with three axes, of which the channels are the second."""
        if self._axis is None or value.ndim <= max(self._axis, 0):
            return value.reshape(1, 1, -1)
        return value.reshape(math.prod(value.shape[: self._axis]), value.shape[self._axis], -1)

    def _forget_channels(self) -> None:
        """The axis has an open size, as where TFLite's dense layer flattens its own input."""
        self._axis, self._rows_per_sample, self._rows = None, 0, []
        self._extremes = [_extremes_of(each.reshape(1, 1, -1)) for each in self._extremes]


def _extremes_of(value: np.ndarray) -> np.ndarray:
    return np.stack([value.min((0, 2)), value.max((0, 2))])
