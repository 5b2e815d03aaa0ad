"""The name under which a plug-in target reads a detector."""

from tfzoo.detector.description import Detector, describe

__all__ = ["Detector", "describe"]
