"""The keys that describe a model's real inputs."""

from dataclasses import dataclass
from typing import Literal

from tfzoo.config.fields import at_least


@dataclass
class DataConfig:
    """`model.data` names real samples. A bare path stands for `{path: ...}`."""

    path: str | None = None
    """[Real samples](data.md), as a file, a folder or a pattern that matches shards.
    `model.data=PATH` is short for this key."""
    root: str | None = None
    """The folder of the images or recordings that the labels name, if they are not found."""
    split: str | None = None
    """A text file that names the samples to take, one a line."""
    limit: int | None = at_least(1, default=None)
    """The most samples to take, evenly spread over the data."""
    exif: Literal["auto", "apply", "ignore"] = "auto"
    """Whether pictures are turned as their EXIF tags say. `auto` turns them, unless their labels
    give the size before the turn. It stops at boxes that could have been drawn either way."""

    @classmethod
    def of(cls, given: "DataConfig | str | None") -> "DataConfig | None":
        """Returns the description in full, or None where it names no samples."""
        data = cls(given) if isinstance(given, str) else given
        return None if data in (None, cls()) else data


@dataclass
class ImageConfig:
    """`model.image` says that the network takes `(pixel - mean) / scale`."""

    mean: float | list[float] = 0.0
    """The network takes `(pixel - mean) / scale`. Give a number, or one each for red, green and
    blue."""
    scale: float | list[float] = 1.0
    """The divisor in that formula, as a number or one for each colour."""
