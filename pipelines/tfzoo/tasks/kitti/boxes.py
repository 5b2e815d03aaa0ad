"""3D boxes, as rows of x, y, z of the bottom's centre, length, width, height and yaw."""

import numpy as np

# Fractions of length, height and width: the bottom face in order, then the top. The front is first.
_UNIT_CORNERS = np.array(
    [[x, y, z] for y in (0, -1) for x, z in ((0.5, 0.5), (0.5, -0.5), (-0.5, -0.5), (-0.5, 0.5))]
)


def corners(boxes: np.ndarray) -> np.ndarray:
    """Returns x, y and z of each box's eight corners, in the shape [boxes, 8, 3]."""
    along, y, across = np.moveaxis(_UNIT_CORNERS * boxes[:, None, [3, 5, 4]], -1, 0)
    cos, sin = np.cos(boxes[:, 6:]), np.sin(boxes[:, 6:])
    turned = np.stack([along * cos + across * sin, y, across * cos - along * sin], axis=-1)
    return turned + boxes[:, None, :3]


def face(boxes: np.ndarray, headings: np.ndarray) -> np.ndarray:
    """Returns the same boxes, each with the side nearest its heading as its front."""
    quarter_turns = np.round(wrap(headings - boxes[:, 6]) / (np.pi / 2))
    sideways = quarter_turns % 2 == 1
    turned = np.where(sideways[:, None], boxes[:, [0, 1, 2, 4, 3, 5, 6]], boxes)
    turned[:, 6] = wrap(boxes[:, 6] + quarter_turns * np.pi / 2)
    return turned


def wrap(angles: np.ndarray) -> np.ndarray:
    return (angles + np.pi) % (2 * np.pi) - np.pi
