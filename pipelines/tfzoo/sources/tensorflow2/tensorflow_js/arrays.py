"""Reads the weights of a TensorFlow.js model, which may be stored in fewer bits."""

import io
import math
from pathlib import Path
from typing import Any

import numpy as np

from tfzoo.sources.checkpoint.files import damaged, require_content
from tfzoo.sources.checkpoint.tensorflow_js_files import read_index, shards_of


def read_arrays(path: Path) -> dict[str, np.ndarray]:
    arrays: dict[str, np.ndarray] = {}
    for group in read_index(path)["weightsManifest"]:
        shards = shards_of(path, group)
        for shard in shards:
            require_content(shard)
        stream = io.BytesIO(b"".join(shard.read_bytes() for shard in shards))
        try:
            arrays |= {entry["name"]: _next_array(stream, entry) for entry in group["weights"]}
            if stream.read(1):
                raise ValueError("bytes are left over")
        except (ValueError, LookupError, TypeError, OverflowError) as error:
            raise damaged(path, "its shards do not hold the weights that it lists") from error
    return arrays


def _next_array(stream: io.BytesIO, entry: Any) -> np.ndarray:
    shape, packing = entry["shape"], entry.get("quantization") or {}
    count = math.prod(shape)
    if entry["dtype"] == "string":
        texts = [stream.read(int(_numbers(stream, "uint32", 1)[0])) for _ in range(count)]
        return np.array(texts, object).reshape(shape)
    values = _numbers(stream, packing.get("dtype", entry["dtype"]), count).reshape(shape)
    if "scale" in packing:
        values = values * float(packing["scale"]) + float(packing["min"])
        values = np.round(values) if entry["dtype"] == "int32" else values
    return np.asarray(values, entry["dtype"])


def _numbers(stream: io.BytesIO, dtype: str, count: int) -> np.ndarray:
    kind = np.dtype(dtype).newbyteorder("<")
    return np.frombuffer(stream.read(count * kind.itemsize), kind, count)
