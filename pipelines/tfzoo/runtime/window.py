"""The earlier import path of `tfzoo_runtime.window`."""

from tfzoo_runtime.window import FRAME_COUNT, Arrays, Window

__all__ = ["FRAME_COUNT", "Arrays", "Window"]
