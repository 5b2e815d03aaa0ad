"""The failure to make a synthetic sample."""

from tfzoo_runtime.errors import TfzooError


class NoSample(TfzooError):
    """An input's shape is unknown, too large to fill, or not that of its task's values."""
