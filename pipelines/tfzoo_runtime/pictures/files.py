"""Reads the user's pictures."""

from __future__ import annotations

from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from tfzoo_runtime.errors import TfzooError

_WHITE_16_BIT = 65535
# These modes of Pillow's do not say what white is, so it is the first of these that fits.
_USUAL_WHITES = {"F": (1, 255, _WHITE_16_BIT), "I": (255, _WHITE_16_BIT)}
_OVERSHOOT = 0.1  # how far past black or white a resize may have left a float image


def read_image(file: Path, mode: str = "RGB") -> Image.Image:
    """Returns the picture in one of Pillow's modes, turned as its EXIF tag says."""
    try:
        with Image.open(file) as image:
            return _in_8_bits(ImageOps.exif_transpose(image), file).convert(mode)
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise TfzooError(f"Cannot read {file} as an image: {error}. Give a PNG or JPEG.") from error


def _in_8_bits(image: Image.Image, file: Path) -> Image.Image:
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
