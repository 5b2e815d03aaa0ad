"""Reading the user's pictures, and choosing where a prediction goes."""

from collections.abc import Sequence
from pathlib import Path

from PIL import Image, ImageOps

from tfzoo.errors import TfzooError


def read_image(file: Path, mode: str = "RGB") -> Image.Image:
    try:
        with Image.open(file) as image:
            return ImageOps.exif_transpose(image).convert(mode)
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise TfzooError(f"Cannot read {file} as an image: {error}. Give a PNG or JPEG.") from error


def write_image(image: Image.Image, path: Path) -> None:
    try:
        image.save(path)
    except ValueError as error:
        raise TfzooError(f"Cannot write {path}: {error}. End --out in .png or .jpg.") from error


def destination(file: Path, out: Path | None, suffix: str) -> Path:
    """The path for what was made from `file`: `out` itself, or a new name in that folder."""
    if out is not None and out.suffix and not out.is_dir():
        path = out
    else:
        path = (out or Path()) / f"{file.stem}.predicted{suffix}"
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def destinations(files: Sequence[Path], out: Path | None, suffix: str) -> list[Path]:
    paths = [destination(file, out, suffix) for file in files]
    if len(set(paths)) < len(paths):
        raise TfzooError(
            "Two predictions would go to the same file. "
            "Give --out a folder, and the inputs different names."
        )
    return paths
