"""The overlap of boxes, as the runtime computes it."""

from tfzoo_runtime.overlap import area, iou, suppress

__all__ = ["area", "iou", "suppress"]
