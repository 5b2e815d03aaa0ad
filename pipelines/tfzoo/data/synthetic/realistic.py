"""Pictures and sound, as values from 0 to 1. FP16 errs far more on these than on uniform noise."""

import math
from collections.abc import Sequence
from functools import cache, lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

AUDIO_RATE = 16000
# Free photographs in scikit-image's wheel. None stands for noise with a picture's spectrum.
_PICTURES = ("astronaut.png", "coffee.png", "chelsea.png", None, "rocket.jpg", None, "camera.png")
_CHANNELS = (1, 3)
_SHORTEST_SIDE = 8
_SHORTEST_SOUND = 1000
_GRAIN = 0.01  # keeps the pixels of an even area from tying


class Layout(NamedTuple):
    """How an array holds a batch of pictures."""

    batch: int
    height: int
    width: int
    channels: int
    channels_first: bool = False


def picture_layout(shape: Sequence[int]) -> Layout | None:
    """Returns how an array of this shape would hold pictures, or None if it could not."""
    layouts = []
    if len(shape) in (3, 4):
        batch = math.prod(shape[:-3])
        first, second, third = shape[-3:]
        layouts = [Layout(batch, first, second, third), Layout(batch, second, third, first, True)]
    elif len(shape) == 2:  # flattened
        sides = [(math.isqrt(shape[1] // channels), channels) for channels in _CHANNELS]
        layouts = [Layout(shape[0], n, n, c) for n, c in sides if n * n * c == shape[1]]
    for each in layouts:
        if each.batch and each.channels in _CHANNELS and min(each[1:3]) >= _SHORTEST_SIDE:
            return each
    return None


def realistic(shape: Sequence[int], number: int, rng: np.random.Generator) -> np.ndarray | None:
    """Returns pictures or sound where the shape suits either.

    The number chooses the photograph. The seed only adds grain, so that no verdict turns on it.
    """
    if layout := picture_layout(shape):
        batch = np.stack([_picture(layout, number + row, rng) for row in range(layout.batch)])
        return (batch.transpose(0, 3, 1, 2) if layout.channels_first else batch).reshape(shape)
    longest = max(shape, default=0)
    if longest >= _SHORTEST_SOUND and math.prod(shape[1:] or shape) == longest:
        recordings = [speech(longest, rng) for _ in range(math.prod(shape) // longest)]
        return (np.reshape(recordings, shape) + 1) / 2
    return None


def speech(length: int, rng: np.random.Generator) -> np.ndarray:
    """Returns syllables of a voice whose pitch glides, with pauses, as values within -1 to 1."""
    seconds = np.arange(length) / AUDIO_RATE
    pitch = rng.uniform(90, 250) * (1 + 0.2 * np.sin(2 * np.pi * rng.uniform(1, 3) * seconds))
    phase = 2 * np.pi * np.cumsum(pitch) / AUDIO_RATE
    voice = sum(rng.random() / order * np.sin(order * phase) for order in range(1, 16))
    syllables = np.maximum(np.cos(2 * np.pi * rng.uniform(3, 5) * seconds), 0)
    sound = syllables * voice + rng.normal(0, 0.01, length)
    return np.asarray(rng.uniform(0.3, 0.9) * sound / np.abs(sound).max())


def _picture(layout: Layout, number: int, rng: np.random.Generator) -> np.ndarray:
    shape = (layout.height, layout.width, layout.channels)
    values = _plain_picture(shape, number % len(_PICTURES))
    return np.asarray(values * (1 - 2 * _GRAIN) + _GRAIN * rng.random(shape, np.float32))


@lru_cache(len(_PICTURES))
def _plain_picture(shape: tuple[int, int, int], number: int) -> np.ndarray:
    height, width, channels = shape
    if name := _PICTURES[number]:
        photograph = _photograph(name).convert("L" if channels == 1 else "RGB")
        resized = photograph.resize((width, height), Image.Resampling.BILINEAR)
        return np.asarray(resized, np.float32).reshape(shape) / 255
    return _pink_noise(shape, np.random.default_rng(number))


@cache
def _photograph(name: str) -> Image.Image:
    package = find_spec("skimage")  # importing it would take longer than most verifications
    assert package and package.origin
    with Image.open(Path(package.origin).parent / "data" / name) as file:
        return file.copy()


def _pink_noise(shape: tuple[int, int, int], rng: np.random.Generator) -> np.ndarray:
    """Returns noise whose amplitude falls with the frequency, and whose channels are alike."""
    height, width, _ = shape
    white = rng.standard_normal((height, width, 1)) + rng.standard_normal(shape) / 3
    frequency = np.hypot(np.fft.fftfreq(height)[:, None], np.fft.rfftfreq(width))
    frequency[0, 0] = np.inf
    spectrum = np.fft.rfft2(white, axes=(0, 1)) / frequency[..., None]
    noise = np.fft.irfft2(spectrum, (height, width), axes=(0, 1))
    return np.asarray(0.45 + 0.22 * noise / noise.std(), np.float32).clip(0, 1)
