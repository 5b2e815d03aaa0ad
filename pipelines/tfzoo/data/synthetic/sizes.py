"""The sizes to try for what a graph leaves open about its inputs."""

from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import NamedTuple

from tfzoo.data.synthetic.errors import NoSample
from tfzoo_runtime.ports import Input

_OPEN_SIZES = (64, 256, 224, 32, 28, 512)
_SENTENCE_LENGTH = 16  # the longer a decoder runs, the likelier that rounding breaks a tie
# These are sizes of the first input and of the others, as for a picture and its enlargement.
_UNEQUAL_SIZES = [pair for k in (2, 3, 4, 8) for pair in ((32, 32 * k), (32 * k, 32))]
Shapes = dict[str, list[int]]  # by tensor


class Guess(NamedTuple):
    """One way to settle what the graph leaves open about its inputs."""

    shapes: Shapes
    shortening: int  # an input of lengths holds its sequence's length divided by this
    patterns: Mapping[str, int] = MappingProxyType({})  # see `integers.Patterns`


def open_shapes(ports: Sequence[Input], batch: int) -> Shapes:
    """Returns the inputs' shapes with this batch size where it is open, and -1 for other sizes."""
    shapes = {}
    for port in ports:
        shape = port.device_shape if port.device_shape is not None else port.shape
        if shape is None and port.fill is None and port.dtype != "string":
            raise NoSample(
                f"The graph does not tell the shape of {port.tensor}. Give it, as in "
                f"""'model.inputs=[{{tensor: "{port.tensor}", shape: [1, 224, 224, 3]}}]'."""
            )
        shape = shape or []
        shapes[port.tensor] = [batch, *shape[1:]] if shape[:1] == [-1] else shape
    return shapes


def usual_shapes(partial: Shapes, ports: Sequence[Input]) -> list[Shapes]:
    """Returns the shapes with some usual sizes in place of open ones, likeliest first."""
    unsized = [name for name, shape in partial.items() if -1 in shape]
    if not unsized:
        return [partial]

    def filled(first_size: int, other_size: int) -> Shapes:
        sizes = dict.fromkeys(partial, other_size) | {unsized[0]: first_size}
        return {
            name: [sizes[name] if size == -1 else size for size in shape]
            for name, shape in partial.items()
        }

    is_text = all(port.dtype in ("int32", "int64") for port in ports if port.tensor in unsized)
    usual = (_SENTENCE_LENGTH, *_OPEN_SIZES) if is_text else _OPEN_SIZES
    pairs = [(size, size) for size in usual] + (_UNEQUAL_SIZES if unsized[1:] else [])
    return [filled(*pair) for pair in pairs]
