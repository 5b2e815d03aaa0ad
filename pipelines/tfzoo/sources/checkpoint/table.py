"""The sorted key-value table that `.index` files and single-file checkpoints are stored in."""

from collections.abc import Iterator
from pathlib import Path

import cramjam
import numpy as np

from tfzoo.sources import limits
from tfzoo.sources.checkpoint.crc import masked_checksum
from tfzoo.sources.checkpoint.files import FOOTER_BYTES, damaged, is_table, require_content

_SNAPPY = 1


def read_varints(data: bytes, position: int, count: int) -> tuple[list[int], int]:
    values = []
    for _ in range(count):
        value = 0
        for shift in range(0, 70, 7):
            byte = data[position]
            position += 1
            value |= (byte & 0x7F) << shift
            if byte < 0x80:
                break
        values.append(value)
    return values, position


def records(path: Path) -> Iterator[tuple[bytes, bytes]]:
    require_content(path)
    if not is_table(path):
        raise damaged(path, "it is cut short, or is no checkpoint table")
    data = np.memmap(path, np.uint8, "r")
    try:
        (_, _, offset, size), _ = read_varints(data[-FOOTER_BYTES:].tobytes(), 0, 4)
        handles = list(_entries(_block(data, offset, size)))
        if not handles:  # the footer has no checksum, and may point at the wrong block
            raise ValueError("no header record")
        for _, handle in handles:
            (offset, size), _ = read_varints(handle, 0, 2)
            yield from _entries(_block(data, offset, size))
    except (IndexError, ValueError, cramjam.DecompressionError) as error:
        raise damaged(path, "a block of it fails its checksum or cannot be read") from error


def _block(data: np.ndarray, offset: int, size: int) -> bytes:
    end = offset + size + 1  # one byte names the compression
    if end + 4 > data.size:
        raise ValueError("block past the end")
    if masked_checksum(data[offset:end]) != int.from_bytes(data[end : end + 4].tobytes(), "little"):
        raise ValueError("wrong checksum")
    block = data[offset : end - 1].tobytes()
    if data[end - 1] != _SNAPPY:
        return block
    if cramjam.snappy.decompress_raw_len(block) > limits.INDEX_BLOCK_BYTES:
        raise ValueError("block too large")
    return bytes(cramjam.snappy.decompress_raw(block))


def _entries(block: bytes) -> Iterator[tuple[bytes, bytes]]:
    restarts = int.from_bytes(block[-4:], "little")
    end = len(block) - 4 * (restarts + 1)
    position, key = 0, b""
    while position < end:
        (shared, fresh, size), position = read_varints(block, position, 3)
        key = key[:shared] + block[position : position + fresh]
        position += fresh
        yield key, block[position : position + size]
        position += size
