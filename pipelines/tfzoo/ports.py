"""A model's inputs and outputs, in the source graph's language."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Port:
    tensor: str  # the source graph's name, with its port: "IteratorGetNext:1"
    dtype: str  # NumPy's name, or "string"
    shape: list[int] | None = None  # -1 is an open dimension; None an unknown rank


@dataclass(frozen=True, kw_only=True)
class Input(Port):
    placeholder: str  # the Placeholder node that stands for `tensor` in the frozen graph
    device_shape: list[int] | None = None  # for a target that needs static shapes; may keep a -1
    range: list[float] | None = None
    fill: float | int | bool | str | None = None
