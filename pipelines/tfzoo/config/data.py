"""The keys that describe a model's real inputs."""

from dataclasses import dataclass


@dataclass
class DataConfig:
    """`model.data` names real samples."""

    path: str | None = None


@dataclass
class ImageConfig:
    """`model.image` says that the network takes `(pixel - mean) / scale`."""

    mean: float | list[float] = 0.0
    scale: float | list[float] = 1.0
