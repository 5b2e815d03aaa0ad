"""Box arithmetic in NumPy. A box is ymin, xmin, ymax, xmax along the last axis."""

import numpy as np


def from_centres(centres: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    return np.concatenate([centres - sizes / 2, centres + sizes / 2], axis=-1)


def decode(encodings: np.ndarray, anchors: np.ndarray, scales: np.ndarray) -> np.ndarray:
    """Returns the boxes. An encoding is a shift of the anchor's centre, and a log of its size."""
    sizes = anchors[:, 2:] - anchors[:, :2]
    offsets = encodings / scales
    centres = anchors[:, :2] + sizes * (0.5 + offsets[:, :2])
    return from_centres(centres, sizes * np.exp(offsets[:, 2:]))
