"""The failure to make a synthetic sample."""

from tfzoo_runtime.errors import TfzooError


class NoSample(TfzooError):
    """An input's shape is unknown, or too large to fill."""
