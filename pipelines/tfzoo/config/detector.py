"""Settings of an Object Detection API model."""

from dataclasses import dataclass


@dataclass
class DetectorConfig:
    """`model.detector` says what the detector is, on every target."""

    size: list[int] | None = None  # the image's height and width; by default the model's own
    pipeline_config: str | None = None  # by default the one beside the checkpoint
    label_map: str | None = None  # by default the one beside the checkpoint
    score_threshold: float | None = None  # by default the model's own
    # A training checkpoint's network takes (pixel - mean) / scale. By default its backbone's own.
    mean: list[float] | None = None
    scale: float | None = None
