"""What a frozen model keeps of being an Object Detection API model."""

from dataclasses import dataclass


@dataclass(frozen=True)
class DetectorDescription:
    """Marks a whole detector, from its image to its list of boxes. A cut of one has none."""

    pipeline_config: str = ""  # the text of its training config, without the paths
    score_threshold: float | None = None  # where the user's has replaced the source's
