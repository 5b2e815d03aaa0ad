"""Failures that are shown as a message. They are the runtime's, so one `except` takes both."""

from tfzoo_runtime.errors import (
    TfzooError,
    VerificationError,
    debugging,
    did_you_mean,
    listing,
    nearest,
)

__all__ = ["TfzooError", "VerificationError", "debugging", "did_you_mean", "listing", "nearest"]
