"""The release's number, which tfzoo shares with its runtime."""

from tfzoo_runtime.version import __version__

__all__ = ["__version__"]
