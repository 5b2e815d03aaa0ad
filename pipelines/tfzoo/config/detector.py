"""Settings of an Object Detection API model."""

from dataclasses import dataclass


@dataclass
class DetectorConfig:
    pipeline_config: str | None = None
