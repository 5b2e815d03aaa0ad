"""Where an input's real values lie, as far as anything tells, and synthetic values that do too."""

import numpy as np

from tfzoo.config.model import ModelConfig
from tfzoo.records.metadata import ModelMetadata, TrainedOn
from tfzoo_runtime.pixels import WHITE
from tfzoo_runtime.ports import Input
from tfzoo_runtime.scaling import Scaling, known_scaling, stated_scaling

_PICTURE_CHANNELS = (1, 3)
_FARTHEST = 3  # deviations from the mean


def is_known(port: Input, metadata: ModelMetadata, model: ModelConfig) -> bool:
    """Returns whether synthetic values for this input lie where its real ones do."""
    return (
        port.range is not None
        or port.fill is not None
        or port.dtype in ("uint8", "bool")
        or port.tensor in metadata.trained_on
        or _scaling(port, metadata, model) is not None
    )


def known_values(
    port: Input,
    shape: list[int],
    metadata: ModelMetadata,
    model: ModelConfig,
    rng: np.random.Generator,
) -> np.ndarray | None:
    """Returns floats by the input's pixel scaling or its training statistics, or else None.

    They never leave the input's `range`.
    """
    scaling = _scaling(port, metadata, model)
    if port.range is not None and not (scaling and _lies_within(scaling, port.range)):
        return np.asarray(rng.uniform(port.range[0], port.range[1], shape))
    if scaling is not None:
        return _prepared(rng.uniform(0, WHITE, shape), _channel_axis(port.shape) or -1, scaling)
    if port.tensor in metadata.trained_on:
        return _as_in_training(metadata.trained_on[port.tensor], shape, rng)
    return None


def _scaling(port: Input, metadata: ModelMetadata, model: ModelConfig) -> Scaling | None:
    """Returns the scaling, unless only the statistics tell it, which describe the values better."""
    if _channel_axis(port.shape) is None and port.tensor not in metadata.pixels:
        return stated_scaling(port, {}, {"pixel_inputs": metadata.pixel_inputs})
    options = model.processing_options | (vars(model.image) if model.image else {})
    return known_scaling(port, options, vars(metadata) | {"trained_on": {}})


def _lies_within(scaling: Scaling, bounds: list[float]) -> bool:
    ends = (np.array([[0], [WHITE]]) - scaling.mean) / scaling.scale
    return bool(min(bounds) <= ends.min() and ends.max() <= max(bounds))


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


def _prepared(pixels: np.ndarray, axis: int, image: Scaling) -> np.ndarray:
    by_channel = np.moveaxis(np.atleast_1d(pixels), axis, -1)
    count = by_channel.shape[-1]
    prepared = (by_channel - _for_channels(image.mean, count)) / _for_channels(image.scale, count)
    return np.moveaxis(prepared, -1, axis).reshape(np.shape(pixels))


def _for_channels(numbers: float | list[float] | np.ndarray, count: int) -> np.ndarray:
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
