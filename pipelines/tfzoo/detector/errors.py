"""The one way in which reading a detector's structure declines."""

from tfzoo_runtime.errors import TfzooError


class NotUnderstood(TfzooError):
    """Part of the graph does not behave as the Object Detection API's does.

    The message is a clause that says which part.
    """
