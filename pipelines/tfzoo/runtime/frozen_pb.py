"""The earlier import path of `tfzoo_runtime.frozen_pb`."""

from tfzoo_runtime.frozen_pb import open_engine

__all__ = ["open_engine"]
