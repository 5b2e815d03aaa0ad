"""Reads the user's pictures."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from tfzoo.errors import TfzooError


def read_image(file: Path, mode: str = "RGB") -> Image.Image:
    """Returns the picture in one of Pillow's modes, turned as its EXIF tag says."""
    try:
        with Image.open(file) as image:
            return ImageOps.exif_transpose(image).convert(mode)
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise TfzooError(f"Cannot read {file} as an image: {error}. Give a PNG or JPEG.") from error


def stretched(picture: Image.Image, height: int, width: int) -> np.ndarray:
    """Returns the pixels at an input's size. Where that is open, the picture keeps its own."""
    size = (width if width > 0 else picture.width, height if height > 0 else picture.height)
    return np.asarray(picture.resize(size, Image.Resampling.BILINEAR))
