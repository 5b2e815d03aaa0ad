"""Synthesises one input's values: as its config says, else as its dtype and its readers suggest."""

import math

import numpy as np

from tfzoo.config.model import ModelConfig
from tfzoo.data.synthetic.errors import NoSample
from tfzoo.data.synthetic.integers import PATTERNS
from tfzoo.data.synthetic.realistic import AUDIO_RATE, picture_layout, realistic
from tfzoo.data.synthetic.roles import Role, role_of
from tfzoo.data.synthetic.sizes import Guess
from tfzoo.data.synthetic.strings import synthetic_strings
from tfzoo.data.value_ranges import known_values
from tfzoo.passes.frozen import FrozenModel
from tfzoo.sources import limits
from tfzoo_runtime.ports import Input

_GOLDEN = (5**0.5 - 1) / 2  # its multiples spread evenly between whole numbers


def synthetic_values(
    frozen: FrozenModel,
    model: ModelConfig,
    port: Input,
    guess: Guess,
    number: int,
    rng: np.random.Generator,
) -> np.ndarray:
    """Returns the input's array in the sample of this number."""
    graph, shape = frozen.reference, guess.shapes[port.tensor]
    if math.prod(shape) * 8 > limits.SYNTHETIC_INPUT_BYTES:
        raise NoSample(f"{port.tensor} is too large at {shape}. Give it a smaller shape.")
    if port.fill is not None:
        return np.full(shape, port.fill, object if port.dtype == "string" else None)
    if port.dtype == "string":
        strings = synthetic_strings(graph, graph[port.placeholder].out(), math.prod(shape), rng)
        return np.array(strings, object).reshape(shape)
    if pattern := guess.patterns.get(port.tensor):
        return np.resize(PATTERNS[pattern - 1](shape, guess.shapes), shape).astype(port.dtype)
    role = role_of(graph, port, guess.shapes) if port.range is None else Role("number")
    if role.kind != "number":
        return _for_role(role, shape, guess.shortening, number, rng).astype(port.dtype)
    if port.dtype == "bool":
        return np.asarray(rng.random(shape) < 0.5)
    if np.dtype(port.dtype).kind in "fc":
        known = known_values(port, shape, frozen.metadata, model, rng)
        noise = np.asarray(rng.random(shape)) if known is None else known
    else:
        low, high = port.range or (0, 255 if port.dtype == "uint8" else 1)
        whole = math.ceil(low), max(math.ceil(low), math.floor(high))
        noise = np.asarray(rng.integers(*whole, shape, endpoint=True))
    is_signal = noise.dtype.kind == "f" or port.dtype == "uint8" or len(shape) == 4
    picture = number + 2 * list(guess.shapes).index(port.tensor)  # no two inputs get the same
    shares = realistic(shape, picture, rng) if is_signal else None
    values = noise if shares is None else in_range_of(noise, shares)
    if np.dtype(port.dtype).kind == "c":
        values = np.asarray(values + 1j * rng.uniform(-1, 1, shape))
    return values.astype(port.dtype)


def in_range_of(values: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Returns shares from 0 to 1, stretched over the range that each channel of the values has."""
    layout = picture_layout(values.shape) if values.ndim > 2 else None
    channel = layout and values.ndim - (3 if layout.channels_first else 1)
    others = [axis for axis in range(values.ndim) if axis != channel]
    low = high = values
    for axis in others:  # one at a time is many times faster
        low, high = low.min(axis, keepdims=True), high.max(axis, keepdims=True)
    stretched = low + shares * (high.astype(float) - low)
    return np.asarray(stretched if values.dtype.kind == "f" else np.rint(stretched), values.dtype)


def _for_role(
    role: Role, shape: list[int], shortening: int, number: int, rng: np.random.Generator
) -> np.ndarray:
    """Sample 0 has sequences of full length, and the others padded ones."""
    if role.kind == "sample_rate":
        return np.full(shape, AUDIO_RATE)
    rows = np.arange(shape[0] if shape else 1)
    kept = 0.2 + 0.6 * ((number + rows) * _GOLDEN % 1) if number else np.ones(len(rows))
    if role.kind == "length":
        kept[:1] = 1  # a graph may take the longest length for the size of the time axis
        return np.maximum(kept * (role.bound // shortening), 1).astype(int).reshape(shape)
    values = np.ones(shape, int) if role.kind == "mask" else rng.integers(0, role.bound, shape)
    if len(shape) == 2:
        values *= np.arange(shape[1]) < kept[:, None] * shape[1]
    return np.asarray(values)
