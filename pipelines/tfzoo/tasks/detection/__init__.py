"""Models of the Object Detection API: SSD, Faster R-CNN and Mask R-CNN."""

from tfzoo.tasks.detection.preparation import prepare

__all__ = ["prepare"]
