"""Reads the user's pictures."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import numpy as np
from PIL import ExifTags, Image, ImageOps

from tfzoo_runtime.errors import TfzooError

_WHITE_16_BIT = 65535
# These modes of Pillow's do not say what white is, so it is the first of these that fits.
_USUAL_WHITES = {"F": (1, 255, _WHITE_16_BIT), "I": (255, _WHITE_16_BIT)}
_OVERSHOOT = 0.1  # how far past black or white a resize may have left a float image
_TURNS_AND_FLIPS = range(2, 9)  # of EXIF's orientations
_LEAST_CONTRAST = 32  # of 255, at which a drawing shows against its ground


def read_image(file: Path | BinaryIO, mode: str = "RGB", *, turned: bool = True) -> Image.Image:
    """Returns the picture in one of Pillow's modes, by default turned as its EXIF tag says."""
    with _opened(file) as image:
        upright = ImageOps.exif_transpose(image) if turned else image
        return _visible(_in_8_bits(upright, file)).convert(mode)


def sizes_if_turned(file: Path) -> tuple[tuple[int, int], tuple[int, int]] | None:
    """Returns the size before and after the turn or flip that an EXIF tag asks for, if any."""
    with _opened(file) as image:
        if image.getexif().get(ExifTags.Base.Orientation) not in _TURNS_AND_FLIPS:
            return None
        return image.size, ImageOps.exif_transpose(image).size


@contextmanager
def _opened(file: Path | BinaryIO) -> Iterator[Image.Image]:
    try:
        with Image.open(file) as image:
            yield image
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise TfzooError(f"Cannot read {file} as an image: {error}. Give a PNG or JPEG.") from error


def _visible(image: Image.Image) -> Image.Image:
    """Puts a drawing on black or white, if it has the colour of its own transparent ground.

    Any other picture just loses its alpha channel, as it does in TensorFlow and Keras.
    """
    if image.mode not in ("RGBA", "LA", "PA") and "transparency" not in image.info:
        return image
    image = image.convert("RGBA")
    values = np.asarray(image, np.float32)
    colours, alpha = values[..., :3], values[..., 3] - values[..., 3].min()
    ground = colours[alpha == 0].mean(axis=0)
    is_like_ground = np.abs(colours - ground).max(axis=-1) < _LEAST_CONTRAST
    if alpha[is_like_ground].sum() <= alpha.sum() / 2:
        return image
    opposite = Image.new("RGBA", image.size, "black" if ground.mean() > 127 else "white")
    return Image.alpha_composite(opposite, image)


def _in_8_bits(image: Image.Image, file: Path | BinaryIO) -> Image.Image:
    """Scales a 16-bit, 32-bit or float picture, which Pillow's own conversion would clip."""
    if not image.mode.startswith(("I", "F")):
        return image
    values = np.asarray(image, np.float64)
    low, high = values.min(), values.max()
    for white in _USUAL_WHITES.get(image.mode, (_WHITE_16_BIT,)):
        fits = -_OVERSHOOT * white <= low and high <= (1 + _OVERSHOOT) * white
        # Floats that barely leave black, such as depths in metres, are on another scale.
        too_dark = image.mode == "F" and white > 1 and high < _OVERSHOOT * white
        if fits and not too_dark:
            return Image.fromarray(np.rint(values * 255 / white).clip(0, 255).astype(np.uint8))
    raise TfzooError(
        f"{file} holds values from {low:g} to {high:g}, so it is unclear what is black and white. "
        "Scale it to 0 to 1, or save it with 8 or 16 bits."
    )


def stretched(picture: Image.Image, height: int, width: int) -> np.ndarray:
    """Returns the pixels at an input's size. Where that is open, the picture keeps its own."""
    size = (width if width > 0 else picture.width, height if height > 0 else picture.height)
    return np.asarray(picture.resize(size, Image.Resampling.BILINEAR))
