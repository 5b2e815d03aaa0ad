"""The keys that describe a model's real inputs."""

from dataclasses import dataclass

from tfzoo.config.fields import at_least


@dataclass
class DataConfig:
    """`model.data` names real samples. A bare path stands for `{path: ...}`."""

    path: str | None = None  # a file, a folder, or a pattern that matches shards
    root: str | None = None  # the folder of the images or recordings that its labels name
    split: str | None = None  # a text file that names the samples to take, one a line
    limit: int | None = at_least(1, default=None)

    @classmethod
    def of(cls, given: "DataConfig | str | None") -> "DataConfig | None":
        """Returns the description in full, or None where it names no samples."""
        data = cls(given) if isinstance(given, str) else given
        return None if data in (None, cls()) else data


@dataclass
class ImageConfig:
    """`model.image` says that the network takes `(pixel - mean) / scale`."""

    mean: float | list[float] = 0.0
    scale: float | list[float] = 1.0
