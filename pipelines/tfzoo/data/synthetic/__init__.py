"""Samples for a model that comes without data."""

from tfzoo.data.synthetic.dataset import MadeUp

__all__ = ["MadeUp"]
