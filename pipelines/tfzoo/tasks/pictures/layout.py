"""How a tensor holds a picture, as the runtime defines it."""

from tfzoo_runtime.pictures.layout import MODES, Layout, as_picture, glimpse, square_side

__all__ = ["MODES", "Layout", "as_picture", "glimpse", "square_side"]
