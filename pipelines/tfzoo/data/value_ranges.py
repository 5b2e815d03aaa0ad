"""Where an input's real values lie, as far as anything tells, and made-up values that do too."""

import numpy as np

from tfzoo.config.data import ImageConfig
from tfzoo.config.model import ModelConfig
from tfzoo.records.metadata import ModelMetadata, TrainedOn
from tfzoo_runtime.errors import TfzooError
from tfzoo_runtime.ports import Input

_WHITE = 255
_PICTURE_CHANNELS = (1, 3)
_FARTHEST = 3  # deviations from the mean


def is_known(port: Input, metadata: ModelMetadata, model: ModelConfig) -> bool:
    """Returns whether made-up values for this input lie where its real ones do."""
    return (
        port.range is not None
        or port.fill is not None
        or port.dtype in ("uint8", "bool")
        or (model.image is not None and _channel_axis(port.shape) is not None)
        or port.tensor in metadata.trained_on
        or port.tensor in metadata.pixel_inputs
    )


def known_values(
    port: Input,
    shape: list[int],
    metadata: ModelMetadata,
    model: ModelConfig,
    rng: np.random.Generator,
) -> np.ndarray | None:
    """Returns floats by the input's `range`, `model.image` or the graph; None if none tells."""
    if port.range is not None:
        return np.asarray(rng.uniform(port.range[0], port.range[1], shape))
    if model.image is not None and (axis := _channel_axis(port.shape)) is not None:
        return _prepared(rng.uniform(0, _WHITE, shape), axis, model.image)
    if port.tensor in metadata.trained_on:
        return _as_in_training(metadata.trained_on[port.tensor], shape, rng)
    if port.tensor in metadata.pixel_inputs:
        return np.asarray(rng.uniform(0, _WHITE, shape))
    return None


def _channel_axis(shape: list[int] | None) -> int | None:
    """Returns the axis of a picture's channels, or None if the shape is no picture's."""
    if shape is None or len(shape) < 2:
        return None
    if len(shape) == 2:  # a flattened picture, whose values count as one channel
        sides = [np.sqrt(max(shape[1], 0) / count) for count in _PICTURE_CHANNELS]
        return -1 if any(side >= 8 and side.is_integer() for side in sides) else None
    if len(shape) == 3 or shape[-1] in _PICTURE_CHANNELS:
        return -1
    return -3 if shape[-3] in _PICTURE_CHANNELS else None


def _prepared(pixels: np.ndarray, axis: int, image: ImageConfig) -> np.ndarray:
    if not np.all(image.scale):
        raise TfzooError("model.image.scale divides the pixels, so it cannot be 0.")
    by_channel = np.moveaxis(pixels, axis, -1)
    count = by_channel.shape[-1]
    prepared = (by_channel - _for_channels(image.mean, count)) / _for_channels(image.scale, count)
    return np.moveaxis(prepared, -1, axis)


def _for_channels(numbers: float | list[float], count: int) -> np.ndarray:
    return np.asarray(numbers if np.size(numbers) == count else np.mean(numbers))


def _as_in_training(
    trained_on: TrainedOn, shape: list[int], rng: np.random.Generator
) -> np.ndarray:
    """Returns noise of that mean and deviation, within the recipe's range if it has one."""
    count = shape[-1] if shape else 1
    mean, std = _for_channels(trained_on["mean"], count), _for_channels(trained_on["std"], count)
    if trained_on["range"] is None:
        return np.asarray(mean + std * rng.standard_normal(shape).clip(-_FARTHEST, _FARTHEST))
    low, high = trained_on["range"]
    centre = np.clip((mean - low) / (high - low), 0.01, 0.99)
    variance = np.square(std / (high - low)) + 1e-12
    # A beta distribution of these moments, or the widest sensible one with that mean.
    concentration = np.maximum(centre * (1 - centre) / variance - 1, 0.1)
    shares = rng.beta(centre * concentration, (1 - centre) * concentration, shape)
    return np.asarray(low + (high - low) * shares)
