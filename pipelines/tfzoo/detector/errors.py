"""How reading a detector's structure declines."""

from tfzoo_runtime.errors import TfzooError


class NotUnderstood(TfzooError):
    """Part of the graph does not behave as the Object Detection API's does.

    The message is a clause that says which part.
    """


class TiledSuppression(NotUnderstood):
    """The suppression is TensorFlow's for TPUs: a sort, and then nested loops in place of an op."""
