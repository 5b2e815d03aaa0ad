"""Settings of an Object Detection API model."""

from dataclasses import dataclass


@dataclass
class DetectorConfig:
    """`model.detector` says what the detector is, on every target."""

    size: list[int] | None = None
    """The image's height and width. By default they are the model's own."""
    pipeline_config: str | None = None
    """The training configuration. By default it is the one beside the checkpoint."""
    label_map: str | None = None
    """The file of the classes' names. By default it is the one beside the checkpoint."""
    score_threshold: float | None = None
    """Detections that score less are dropped. By default it is the model's own."""
    mean: list[float] | None = None
    """A training checkpoint's network takes `(pixel - mean) / scale`. By default the mean is the
    backbone's usual one."""
    scale: float | None = None
    """The divisor in that formula."""
