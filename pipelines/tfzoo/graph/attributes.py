"""Node attributes as plain Python values, and back."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tfzoo.sources.checkpoint import protos
from tfzoo.sources.checkpoint.tensors import DType, fill_shape_proto, shape_from_proto


def _text(raw: bytes) -> str:
    return raw.decode(errors="replace")


_READERS: dict[str, Any] = {
    "s": _text,
    "i": int,
    "f": float,
    "b": bool,
    "type": DType.from_number,
    "shape": shape_from_proto,
    "func": lambda function: function.name,
}


def decode(attr: Any) -> Any:
    kind = attr.WhichOneof("value")
    if kind == "list":
        return [read(item) for k, read in _READERS.items() for item in getattr(attr.list, k)]
    return _READERS[kind](getattr(attr, kind)) if kind in _READERS else None


def encode(value: Any) -> Any:
    """Returns the AttrValue. A dtype is a DType or NumPy's; a shape comes from `shape_attr`."""
    if isinstance(value, protos.AttrValue):
        return value
    attr = protos.AttrValue()
    if isinstance(value, list | tuple):
        attr.list.SetInParent()
        for item in value:
            kind, stored = _scalar(item)
            getattr(attr.list, kind).append(stored)
    else:
        setattr(attr, *_scalar(value))
    return attr


def shape_attr(shape: Sequence[int] | None) -> Any:
    attr = protos.AttrValue()
    fill_shape_proto(attr.shape, shape)
    return attr


def _scalar(value: Any) -> tuple[str, Any]:
    if isinstance(value, type | np.dtype):
        value = DType.of(np.dtype(value))
    if isinstance(value, DType):
        return "type", value.number
    if isinstance(value, str):
        return "s", value.encode()
    if isinstance(value, bool | np.bool_):
        return "b", bool(value)
    if isinstance(value, int | np.integer):
        return "i", int(value)
    return "f", float(value)
