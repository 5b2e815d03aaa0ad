"""Saved tensors, from a V2 bundle or a V1 single-file checkpoint, read one at a time."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from google.protobuf.message import DecodeError

from tfzoo.sources.checkpoint import protos, table
from tfzoo.sources.checkpoint.files import damaged, require_content
from tfzoo.sources.checkpoint.prefixes import v1_shards
from tfzoo.sources.checkpoint.tensors import DType, checked_size, listed_values, shape_from_proto
from tfzoo_runtime.errors import TfzooError

OBJECT_GRAPH_KEY = "_CHECKPOINTABLE_OBJECT_GRAPH"
WEIGHTS, SLOTS, SHADOWS, COUNTERS = ROLES = ("weights", "optimiser_slots", "shadows", "counters")


@dataclass(frozen=True)
class Entry:
    """What a checkpoint's index says of one tensor."""

    dtype: DType
    shape: list[int]
    role: str | None = None  # one of ROLES, where the format tells it


class Weights(ABC):
    """A checkpoint's tensors by name, in either of the file formats."""

    entries: dict[str, Entry]
    _index: Path

    def read(self, name: str) -> np.ndarray:
        """Returns the whole tensor, its checksum verified. It may be a read-only view."""
        try:
            return self._read(name)
        except (IndexError, ValueError, OverflowError) as error:
            raise damaged(self._index, f"{name} is not stored as it is listed") from error

    @abstractmethod
    def _read(self, name: str) -> np.ndarray: ...

    def _empty(self, name: str) -> np.ndarray:
        entry = self.entries[name]
        checked_size(entry.shape, entry.dtype.numpy, name)
        return np.empty(entry.shape, entry.dtype.numpy)


def open_weights(prefix: str) -> Weights:
    try:
        shards = [] if Path(f"{prefix}.index").exists() else v1_shards(prefix)
        return _SingleFile(shards) if shards else _Bundle(prefix)
    except (DecodeError, UnicodeDecodeError) as error:
        raise damaged(Path(prefix), "its list of tensors cannot be read") from error


class _Bundle(Weights):
    def __init__(self, prefix: str) -> None:
        self._prefix = prefix
        self._index = Path(f"{prefix}.index")
        records = dict(table.records(self._index))
        header = protos.BundleHeader.FromString(records.pop(b"", b""))
        if header.endianness:
            raise TfzooError(f"{self._index} is big-endian. Save it again on a usual machine.")
        self._shard_count = header.num_shards
        self._stored = {key: protos.BundleEntry.FromString(v) for key, v in records.items()}
        self._shards: dict[int, np.ndarray] = {}
        self.entries = {
            key.decode(): Entry(DType.from_number(e.dtype), shape_from_proto(e.shape) or [])
            for key, e in self._stored.items()
            if not key.startswith(b"\0")  # those are slices of a partitioned variable
        }

    def _read(self, name: str) -> np.ndarray:
        stored = self._stored[name.encode()]
        if not stored.slices:
            return self._tensor(name, stored)
        whole = self._empty(name)
        for piece in stored.slices:
            key = _slice_key(name, piece)
            if key not in self._stored:
                raise damaged(self._index, f"a slice of {name} is not listed")
            whole[_region(piece)] = self._tensor(name, self._stored[key])
        return whole

    def _tensor(self, name: str, stored: Any) -> np.ndarray:
        dtype = DType.from_number(stored.dtype)
        shape = shape_from_proto(stored.shape) or []
        size = checked_size(shape, dtype.numpy, name)
        if size == 0:
            return np.empty(shape, dtype.numpy)
        path = Path(f"{self._prefix}.data-{stored.shard_id:05d}-of-{self._shard_count:05d}")
        if stored.shard_id not in self._shards:
            self._shards[stored.shard_id] = self._open_shard(path, stored.shard_id)
        raw = self._shards[stored.shard_id][stored.offset : stored.offset + stored.size]
        values, summed = _strings(raw.tobytes(), size) if dtype == "string" else (raw, raw)
        if table.masked_checksum(summed) != stored.crc32c:
            raise damaged(
                path, f"{name} fails its checksum, or the file belongs to another checkpoint"
            )
        return (values if dtype == "string" else dtype.values_in(values)).reshape(shape)

    def _open_shard(self, path: Path, shard: int) -> np.ndarray:
        require_content(path)
        expected = max(e.offset + e.size for e in self._stored.values() if e.shard_id == shard)
        if path.stat().st_size < expected:
            raise damaged(
                path,
                f"it has {path.stat().st_size} of {expected} bytes, so it is truncated or belongs "
                "to another checkpoint",
            )
        return np.asarray(np.memmap(path, np.uint8, "r"))


class _SingleFile(Weights):
    def __init__(self, shards: list[Path]) -> None:
        self._index = shards[0]
        self.entries = {}
        self._pieces: dict[str, list[Any]] = {}
        for shard in shards:
            for _, value in table.records(shard):
                record = protos.V1Record.FromString(value)
                for listed in record.meta.tensor:
                    shape = shape_from_proto(listed.shape) or []
                    self.entries[listed.name] = Entry(DType.from_number(listed.type), shape)
                if record.HasField("data"):
                    self._pieces.setdefault(record.data.name, []).append(record.data)

    def _read(self, name: str) -> np.ndarray:
        whole = self._empty(name)
        filled = 0
        for piece in self._pieces.get(name, []):
            values = listed_values(piece.data, self.entries[name].dtype)
            index: Any = (*_region(piece.slice), ...)  # the dots keep a scalar a view
            region = whole[index]
            if values.size == region.size:
                region[...] = values.reshape(region.shape)
                filled += values.size
        if filled != whole.size:
            raise damaged(self._index, f"a part of {name} is missing")
        return whole


def _strings(raw: bytes, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Returns the strings, and the bytes that their checksum covers."""
    lengths, position = table.read_varints(raw, 0, count)
    ends = np.cumsum([position + 4, *lengths])  # four bytes check the lengths
    summed = np.frombuffer(np.array(lengths, "<u4").tobytes() + raw[position:], np.uint8)
    return np.array([raw[start:end] for start, end in pairwise(ends)], object), summed


def _region(piece: Any) -> tuple[slice, ...]:
    return tuple(
        slice(e.start, e.start + e.length) if e.HasField("length") else slice(None)
        for e in piece.extent
    )


def _slice_key(name: str, piece: Any) -> bytes:
    """Returns a slice's table key: TensorFlow's order-preserving code of name and extents."""
    key = b"\0" + name.encode() + b"\0\1" + bytes([1, len(piece.extent)])
    for extent in piece.extent:
        for value in (extent.start, extent.length if extent.HasField("length") else -1):
            width = max(value, ~value).bit_length() // 7 + 1
            marker = ((1 << width) - 1) << 7 * width
            key += ((value & ((1 << 8 * width) - 1)) ^ marker).to_bytes(width, "big")
    return key
