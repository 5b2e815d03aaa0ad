"""The checksum of TensorFlow's checkpoints and TFRecords."""

from typing import TYPE_CHECKING

import google_crc32c

if TYPE_CHECKING:
    import numpy as np

_CHUNK = 1 << 22


def masked_checksum(data: "bytes | np.ndarray") -> int:
    """Returns the CRC-32C of the bytes, rotated and offset as TensorFlow stores it."""
    crc = 0
    for start in range(0, len(data), _CHUNK):
        crc = google_crc32c.extend(crc, bytes(data[start : start + _CHUNK]))
    return ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF
