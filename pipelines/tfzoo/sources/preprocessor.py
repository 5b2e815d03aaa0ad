"""Reads a Hugging Face `preprocessor_config.json` as the options of a picture task."""

from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, Field, PositiveFloat, PositiveInt

_WARPED_FROM = 384  # ConvNeXt's processor, which ResNet shares, crops only smaller pictures
_Channels = Annotated[list[float], Field(min_length=1, max_length=3)] | float
_Size = dict[str, PositiveInt | None] | tuple[PositiveInt, PositiveInt] | PositiveInt | None


class _Processor(BaseModel):
    """The fields that image processors, and the feature extractors before them, have saved."""

    image_processor_type: str | None = None
    feature_extractor_type: str | None = None
    do_rescale: bool | None = None
    rescale_factor: PositiveFloat | None = None
    rescale_offset: bool = False
    do_normalize: bool | None = None
    image_mean: _Channels | None = None
    image_std: _Channels | None = None
    include_top: bool = False  # EfficientNet then divides by the deviation twice
    do_flip_channel_order: bool = False
    do_flip_channels: bool = False
    do_resize: bool = True
    size: _Size = None
    do_center_crop: bool = False
    crop_size: _Size = None
    crop_pct: PositiveFloat | None = None


def read_options(file: Path) -> dict[str, Any]:
    """Returns the options that the file settles. Raises ValueError if it is no such file."""
    processor = _Processor.model_validate_json(file.read_text("utf-8-sig"))
    is_bgr = processor.do_flip_channel_order or processor.do_flip_channels
    return _scaling(processor) | _framing(processor) | ({"channels": "bgr"} if is_bgr else {})


def _scaling(given: _Processor) -> dict[str, Any]:
    """Returns nothing where the file leaves the scaling to its processor's own defaults."""
    has_moments = given.image_mean is not None and given.image_std is not None
    if given.do_normalize is False or not has_moments:
        if given.do_normalize or (given.do_rescale is None and given.rescale_factor is None):
            return {}
        mean, deviation = np.zeros(1), np.ones(1)
    else:
        mean, deviation = np.ravel(given.image_mean or 0), np.ravel(given.image_std or 0)
    # The oldest files have no `do_rescale`, and the size of their mean shows its unit.
    rescales = mean.max() <= 1 if given.do_rescale is None else given.do_rescale
    factor = (given.rescale_factor or 1 / 255) if rescales else 1
    offset = 1 if rescales and given.rescale_offset else 0
    return {
        "mean": _numbers((mean + offset) / factor),
        "scale": _numbers(deviation ** (1 + given.include_top) / factor),
    }


def _numbers(values: np.ndarray) -> float | list[float]:
    numbers = [float(f"{value:.7g}") for value in values]
    return numbers if len(set(numbers)) > 1 else numbers[0]


def _framing(given: _Processor) -> dict[str, Any]:
    """Returns the size that the network gets, and the part of a picture that fills it."""
    if not (given.do_resize and (size := _sides(given.size))):
        return {}
    kind = f"{given.image_processor_type} {given.feature_extractor_type}".lower()
    # Most processors that crop take a bare number for the shorter side.
    by_shorter_side = (
        bool(given.size.get("shortest_edge"))
        if isinstance(given.size, dict)
        else isinstance(given.size, int) and "deit" not in kind and "beit" not in kind
    )
    crop = _sides(given.crop_size) if given.do_center_crop else None
    if given.crop_pct and size[0] < _WARPED_FROM:
        share = given.crop_pct
    elif crop:
        share = crop[0] / size[0]
    else:
        return {"size": size}
    fit = "crop" if by_shorter_side else "stretch"
    return {"size": crop or size, "crop": min(share, 1), "fit": fit}


def _sides(size: _Size) -> list[int] | None:
    """Returns the height and the width."""
    if isinstance(size, dict):
        sides = [size.get(name) or size.get("shortest_edge") or 0 for name in ("height", "width")]
        return sides if all(sides) else None
    return [size, size] if isinstance(size, int) else size and list(size)
