"""TensorFlow's dtypes, shapes and tensors as NumPy's, and back."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from tfzoo.sources import limits
from tfzoo.sources.checkpoint import protos
from tfzoo_runtime.errors import TfzooError

_NAMES = {
    1: "float32", 2: "float64", 3: "int32", 4: "uint8", 5: "int16", 6: "int8", 7: "string",
    8: "complex64", 9: "int64", 10: "bool", 11: "qint8", 12: "quint8", 13: "qint32",
    14: "bfloat16", 15: "qint16", 16: "quint16", 17: "uint16", 18: "complex128", 19: "float16",
    20: "resource", 21: "variant", 22: "uint32", 23: "uint64",
}  # fmt: skip
_NUMBERS = {name: number for number, name in _NAMES.items()}
_HELD_AS = {"string": "object", "bfloat16": "float32"}
_REFERENCE_OFFSET = 100
_VALUE_FIELDS = {
    "float32": "float_val", "float64": "double_val", "int64": "int64_val", "bool": "bool_val",
    "string": "string_val", "float16": "half_val", "complex64": "scomplex_val",
    "complex128": "dcomplex_val", "uint32": "uint32_val", "uint64": "uint64_val",
    "bfloat16": "half_val",
}  # fmt: skip


class DType(str):
    """A dtype by NumPy's name, or "string", "resource" or "variant"."""

    @classmethod
    def from_number(cls, number: int) -> "DType":
        return _BY_NUMBER.get(number % _REFERENCE_OFFSET) or cls(f"unknown dtype {number}")

    @classmethod
    def of(cls, dtype: np.dtype) -> "DType":
        return cls("string" if dtype.kind in "OSU" else dtype.name)

    @property
    def number(self) -> int:
        if self not in _NUMBERS:
            raise TfzooError(
                f"A tensor that inference needs is of {self}. Export the model without it."
            )
        return _NUMBERS[self]

    @property
    def is_float(self) -> bool:
        return self.startswith(("float", "bfloat"))

    @property
    def numpy(self) -> np.dtype:
        """NumPy lacks bfloat16, whose values float32 holds exactly."""
        if self in ("resource", "variant") or self not in _NUMBERS:
            raise TfzooError(f"Tensors of {self} cannot be read. Export the model without them.")
        return np.dtype(_HELD_AS.get(self) or self.removeprefix("q"))

    def values_in(self, raw: Any) -> np.ndarray:
        """Returns the flat values that a buffer of this dtype holds."""
        if self == "bfloat16":
            return (np.frombuffer(raw, np.uint16).astype(np.uint32) << 16).view(np.float32)
        return np.frombuffer(raw, self.numpy)


_BY_NUMBER: dict[int, DType] = {number: DType(name) for number, name in _NAMES.items()}
UNKNOWN_DTYPE = DType("unknown dtype")


def shape_from_proto(proto: Any) -> list[int] | None:
    return None if proto.unknown_rank else [dim.size for dim in proto.dim]


def fill_shape_proto(proto: Any, shape: Sequence[int] | None) -> None:
    proto.SetInParent()
    proto.unknown_rank = shape is None
    for size in shape or ():
        proto.dim.add(size=int(size))


def checked_size(shape: Sequence[int], dtype: np.dtype, name: str) -> int:
    size = math.prod(shape)
    if min(shape, default=0) < 0 or size * dtype.itemsize > limits.TENSOR_BYTES:
        raise TfzooError(
            f"{name} has the shape {list(shape)}, which is invalid or past the limit of "
            f"{limits.TENSOR_BYTES >> 30} GiB a tensor. The file is likely damaged: copy it again."
        )
    return size


def listed_values(proto: Any, dtype: DType) -> np.ndarray:
    """Returns the flat values of a TensorProto, without the repeats that it may leave out."""
    if proto.tensor_content:
        return dtype.values_in(proto.tensor_content)
    values = list(getattr(proto, _VALUE_FIELDS.get(dtype, "int_val")))
    if dtype.endswith("float16"):
        return dtype.values_in(np.array(values, np.int64).astype(np.uint16))
    if dtype.startswith("complex"):
        return np.array(values, np.finfo(dtype.numpy).dtype).view(dtype.numpy)
    return np.array(values, dtype.numpy)


def to_array(proto: Any, name: str) -> np.ndarray:
    dtype = DType.from_number(proto.dtype)
    shape = shape_from_proto(proto.tensor_shape) or []
    size = checked_size(shape, dtype.numpy, name)
    try:
        values = listed_values(proto, dtype)
        if values.size == size or proto.tensor_content:
            return values.reshape(shape)
        # The last value repeats to the end; no value at all means zeros.
        last = values[-1] if values.size else b"" if dtype == "string" else 0
        if values.size <= 1:
            return np.broadcast_to(np.array(last, dtype.numpy), shape)
        return np.append(values, np.full(size - values.size, last, dtype.numpy)).reshape(shape)
    except (ValueError, OverflowError) as error:
        raise TfzooError(
            f"The values of {name} do not fit its shape {shape}. The file is damaged: "
            "copy it again."
        ) from error


def to_proto(array: np.ndarray) -> Any:
    dtype = DType.of(array.dtype)
    proto = protos.TensorProto(dtype=dtype.number)
    fill_shape_proto(proto.tensor_shape, array.shape)
    if dtype == "string":
        proto.string_val.extend(v.encode() if isinstance(v, str) else v for v in array.flat)
    else:
        proto.tensor_content = array.tobytes()
    return proto
