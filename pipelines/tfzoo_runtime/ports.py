"""A model's inputs and outputs, in the source graph's language."""

from __future__ import annotations

import warnings
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from tfzoo_runtime.errors import TfzooError

if TYPE_CHECKING:
    import numpy as np

_ROUNDING = 1e-3  # of a range's width


@dataclass(frozen=True)
class Port:
    tensor: str  # the source graph's name, with its port: "IteratorGetNext:1"
    dtype: str  # NumPy's name, or "string"
    shape: list[int] | None = None  # -1 is an open dimension; None an unknown rank


@dataclass(frozen=True)
class Input(Port):
    placeholder: str = ""  # the Placeholder node that stands for `tensor` in the frozen graph
    device_shape: list[int] | None = None  # for a target that needs static shapes; may keep a -1
    range: list[float] | None = None
    fill: Any = None


def split_name(name: str) -> tuple[str, int]:
    node, colon, port = name.rpartition(":")
    return (node, int(port)) if colon and port.isdecimal() else (name, 0)


def with_port(name: str) -> str:
    return "{}:{}".format(*split_name(name))


def as_input(port: Port, value: Any) -> np.ndarray:
    """Returns the value in the port's dtype, if it fits the port."""
    import numpy as np  # a cached run reads ports from its manifest, and must not pay for NumPy

    given = np.asarray(value, object if port.dtype == "string" else None)
    if port.shape is not None and not _fits(given.shape, port.shape):
        raise TfzooError(
            f"{port.tensor} takes the shape {port.shape}, not {list(given.shape)}. "
            "Resize the input, or convert again with that shape in model.inputs."
        )
    if port.dtype == "string":
        return given
    if given.dtype.kind in "fiubc":
        array = given.astype(port.dtype, copy=False)
        if array is given or array.dtype.kind in "fc" or (array == given).all():
            return array
    raise TfzooError(
        f"{port.tensor} takes {port.dtype}, which cannot hold these {given.dtype} values. "
        "Convert them yourself."
    )


def warn_if_outside(port: Input, values: np.ndarray) -> None:
    """Warns of values outside the port's range, since verification has tried none."""
    if not port.range or not values.size or values.dtype.kind not in "fiu":
        return
    low, high = port.range
    slack = (high - low) * _ROUNDING
    if values.min() < low - slack or values.max() > high + slack:
        # The text holds no figure of the call, so that Python shows it once.
        warnings.warn(
            f"{port.tensor} was given values outside {low:g} to {high:g}, the range in which this "
            "result was verified. Scale the input, or convert again with a wider `range`.",
            stacklevel=3,
        )


def _fits(shape: tuple[int, ...], wanted: list[int]) -> bool:
    if len(shape) != len(wanted):
        return False
    return list(shape) == wanted or all(size in (-1, got) for size, got in zip(wanted, shape))
