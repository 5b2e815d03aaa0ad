"""Feeds a picture to a model and decodes the outputs. Only this package needs Pillow."""
