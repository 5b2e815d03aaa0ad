"""The earlier import paths of `tfzoo_runtime`, for programs that use them."""

from tfzoo_runtime.model import Model, load

__all__ = ["Model", "load"]
