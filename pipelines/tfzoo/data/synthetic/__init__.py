"""Samples for a model that comes without data."""

from tfzoo.data.synthetic.dataset import Synthetic

__all__ = ["Synthetic"]
