"""The earlier import path of `tfzoo_runtime.saved_model`."""

from tfzoo_runtime.saved_model import open_engine

__all__ = ["open_engine"]
