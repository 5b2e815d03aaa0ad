"""The objects that a detector finds, as the runtime defines them."""

from tfzoo_runtime.pictures.objects import Detection, Detections

__all__ = ["Detection", "Detections"]
