"""The emulator's own rounding to FP16, against NumPy's."""

import numpy as np
import pytest

from tfzoo_runtime.blob.memory import narrowed


def edges():
    """Every finite FP16 value, the ties between them, and the float32 neighbours of both."""
    exact = np.arange(0x7C00, dtype=np.uint16).view(np.float16).astype(np.float32)
    points = np.concatenate([exact[:-1], (exact[:-1] + exact[1:]) / 2])
    around = [np.nextafter(points, np.float32(side)) for side in (0, np.inf)]
    values = np.concatenate([points, *around, exact[-1:]])
    return np.stack([values, -values])


@pytest.mark.parametrize(
    "values",
    [
        edges(),
        edges().T[::3],
        np.broadcast_to(edges()[:, None, :9999], (2, 3, 9999)),
        np.append(edges(), np.float32([65519, 65520, -1e9, np.inf, np.nan])),
    ],
    ids=["edges", "strided", "broadcast", "overflow"],
)
def test_it_gives_the_same_bits(values):
    with np.errstate(over="ignore"):
        made, expected = narrowed(values), values.astype(np.float16)
    np.testing.assert_array_equal(made.view(np.uint16), expected.view(np.uint16))
