"""Run any result. For IR this needs only NumPy and OpenVINO, on Python 3.10 too."""

from tfzoo.runtime.model import Model, load

__all__ = ["Model", "load"]
