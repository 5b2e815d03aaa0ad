"""The seeded values and sizes that the cases are fed.

A shape is a string such as "n h w 3". A letter is an open axis, whose size is in `SIZES`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

# The letter m is for many values, and e for an axis that may be empty.
SIZES = (
    {"n": 2, "h": 7, "w": 10, "k": 5, "m": 403, "e": 3},
    {"n": 1, "h": 6, "w": 5, "k": 1, "m": 1, "e": 1},
    {"n": 3, "h": 14, "w": 9, "k": 8, "m": 256, "e": 0},
)


@dataclass(frozen=True)
class Operand:
    draw: Callable  # takes a generator and a shape
    dtype: type
    axes: str = "n m"

    def shape(self, sizes=None):
        """Without `sizes`, an open axis is None."""
        return [int(n) if n.isdigit() else sizes and sizes[n] for n in self.axes.split()]

    def sample(self, rng, sizes):
        return np.asarray(self.draw(rng, self.shape(sizes)), self.dtype)


def among(values, dtype=np.float32):
    """Returns a maker of operands that hold only these values."""
    return partial(Operand, lambda rng, shape: rng.choice(np.array(values, dtype), shape), dtype)


def _signed(*values):
    return [*values, *(-value for value in values if value)]


_ORDINARY = _signed(0, 1e-6, 0.1, 0.3, 0.49999997, 0.5, 0.9, 1, 1.5, 2, 2.5, 3, 3.7, 6, 7.25)
_LARGE = _signed(17, 30, 87, 100, 1000.5, 8388609, 3e9)
_SMALL_INTEGERS = _signed(0, 1, 2, 3, 4, 5, 7, 12, 41, 82, 100)
_LARGE_INTEGERS = _signed(2**24, 2**24 + 1, 2**24 + 3, 123456789, 2**30 - 1)

normal = partial(Operand, lambda rng, shape: rng.normal(size=shape), np.float32)
unit = partial(Operand, lambda rng, shape: rng.random(shape), np.float32)
ordinary = among(_ORDINARY)
edges = among(_ORDINARY + _LARGE)
ties = among([-2, -1, 0, 0, 1, 2])
special = among([*_signed(0, 1, 2.5, np.inf), np.nan])
masked = among([-np.inf, -1e9, -3, -1, 0, 1, 2, 3, 4, 200])
flags = among([False, True], np.bool_)
pixels = among(range(256), np.uint8)
integers = among(_SMALL_INTEGERS, np.int32)
longs = among(_SMALL_INTEGERS, np.int64)
divisors = among([value for value in _SMALL_INTEGERS if value], np.int32)
large_integers = among(_SMALL_INTEGERS + _LARGE_INTEGERS, np.int32)
large_longs = among(_SMALL_INTEGERS + _LARGE_INTEGERS, np.int64)
huge_longs = among(_SMALL_INTEGERS + _signed(2**31, 2**40 + 1, 2**53 + 1), np.int64)


def indices(low, high, axes, dtype=np.int32):
    """Returns an operand of integers from `low` up to, and without, `high`."""
    return among(range(low, high), dtype)(axes)
