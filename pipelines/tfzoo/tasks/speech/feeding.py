"""Feeds features to a CTC model, and measures how many of their frames make one of logits."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from tfzoo.tasks.base import Arrays
from tfzoo_runtime.ports import Port

_TRIAL_FRAMES = (96, 192)  # multiples of the usual strides, and of what graphs pad to


class Ports(NamedTuple):
    """A speech model's inputs, with the sizes of its features. A size of -1 is open."""

    features: Port
    lengths: Port | None
    batch: int
    frames: int
    bands: int

    def feeds(self, values: np.ndarray, counts: np.ndarray) -> Arrays:
        feeds = {self.features.tensor: values.astype(self.features.dtype)}
        if self.lengths is not None:
            shaped = counts[:, None] if len(self.lengths.shape or ()) == 2 else counts
            feeds[self.lengths.tensor] = shaped.astype(self.lengths.dtype)
        return feeds

    def feeds_of_one(self, features: np.ndarray, count: int) -> Arrays:
        """Returns the feeds of one utterance, repeated if the batch is fixed."""
        values = features[None].repeat(max(self.batch, 1), axis=0)
        return self.feeds(values, np.full(len(values), count))


def speech_ports(inputs: Sequence[Port]) -> Ports | None:
    """Returns None unless the inputs are features and, at most, their lengths."""
    features = [port for port in inputs if len(port.shape or ()) == 3]
    lengths = [port for port in inputs if port.dtype.startswith("int")]
    if len(features) != 1 or len(lengths) > 1:
        return None
    return Ports(features[0], next(iter(lengths), None), *features[0].shape or ())


def measure_stride(ports: Ports, logits: Callable[[Arrays], np.ndarray]) -> int:
    """Returns how many frames of features the model takes for each frame of logits."""

    def frames_for(count: int) -> int:
        return logits(ports.feeds_of_one(np.zeros((count, ports.bands)), count)).shape[1]

    if ports.frames > 0:
        return max(round(ports.frames / frames_for(ports.frames)), 1)
    # The difference leaves out the frames that unpadded convolutions lose.
    short, long = _TRIAL_FRAMES
    return max(round((long - short) / max(frames_for(long) - frames_for(short), 1)), 1)
