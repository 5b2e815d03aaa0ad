"""Samples for a model that comes without data."""

from tfzoo.data.made_up.dataset import MadeUp

__all__ = ["MadeUp"]
