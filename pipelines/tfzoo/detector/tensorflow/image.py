"""Makes the network's input from the caller's image, with TensorFlow's ops."""

import numpy as np

from tfzoo.detector.reading.preprocessing import Preprocessing
from tfzoo.graph import Tensor
from tfzoo.graph.builder import Builder


def preprocessed(
    add: Builder, image: Tensor, steps: Preprocessing, *, as_exported: bool = False
) -> Tensor:
    """With `as_exported`, the padding has the form that can be read as an export's."""
    x, offset = add.cast(image, np.float32), steps.offset
    if resize := steps.resize:
        modes = {"align_corners": resize.align_corners}
        modes |= {"half_pixel_centers": True} if resize.half_pixel_centers else {}
        x = add(resize.op, x, steps.resized, **modes)
    widths = [[0, 0], *([0, more] for more in np.subtract(steps.padded, steps.resized))]
    if steps.padded != steps.resized and as_exported:
        planes = add("Unpack", x, num=3, axis=3).node
        padded = [add("PadV2", planes.out(i), widths, steps.padding[i]) for i in range(3)]
        x = add("Pack", *padded, axis=3)
    elif steps.padded != steps.resized:
        # Zeros are what every runtime pads with, so the colour is taken out and put back.
        x = add("Sub", x, steps.padding) if steps.padding.round(3).any() else x
        x = add("Pad", x, [*widths, [0, 0]])
        offset = offset + steps.padding * steps.gain
    if not np.allclose(steps.gain, 1):
        x = add("Mul", x, _by_channel(steps.gain))
    return add("AddV2", x, _by_channel(offset)) if offset.any() else x


def _by_channel(values: np.ndarray) -> np.ndarray:
    """Returns one number where all channels share it, which runtimes apply many times as fast."""
    return values.ravel()[0] if np.ptp(values) == 0 else values
