"""Checks an INT8 result at the sizes at which its float32 version has passed.

Its accuracy is measured on real samples, which mostly have one size and a batch of one.
"""

from dataclasses import replace

import numpy as np

from tfzoo.checking.probes.sizes import repeated
from tfzoo.data.dataset import Sample
from tfzoo.records.verification import Coverage
from tfzoo_runtime.errors import TfzooError
from tfzoo_runtime.model import Model

_MOST_SIZES = 6
_MARGIN = 5  # times the error at the sample's own size
_PLAINLY_WRONG = 0.25


def narrowed(coverage: Coverage) -> Coverage:
    """Returns what is checked of the INT8 result: the first sizes, with real samples' values."""
    inputs = [replace(e, shapes=e.shapes[:_MOST_SIZES], range=None) for e in coverage.inputs]
    return replace(coverage, values="realistic", inputs=inputs)


def fault_at_other_sizes(
    float32: Model, int8: Model, sample: Sample, coverage: Coverage, by_value: bool
) -> str | None:
    """Returns in words how the INT8 result goes wrong on the sample cut or repeated to a size.

    Without `by_value`, as for a list of detections, it only has to run.
    """
    usual, quantised = float32(sample), int8(sample)
    smooth = [name for name, v in usual.items() if by_value and v.dtype.kind == "f" and v.size]

    def error(name: str, expected: Sample, actual: Sample) -> float:
        if expected[name].shape != actual[name].shape:
            return np.inf
        return _size(expected[name] - actual[name]) / (
            max(_size(expected[name]), _size(usual[name])) or 1
        )

    names = [each.tensor for each in coverage.inputs]
    for together in zip(*(each.shapes for each in coverage.inputs), strict=True):
        shapes = dict(zip(names, together, strict=True))
        resized = repeated(sample, shapes)
        try:
            expected = float32(resized)
        except TfzooError:  # these values do not suit that size
            continue
        where = ", ".join(f"{name} {shape}" for name, shape in shapes.items())
        try:
            actual = int8(resized)
        except TfzooError as reason:
            return f"The INT8 result fails on {where}, where the float32 one runs. {reason}"
        for name in smooth:
            found = error(name, expected, actual)
            if found > max(_MARGIN * error(name, usual, quantised), _PLAINLY_WRONG):
                return f"The INT8 result's {name} is off by {found:.2g} on {where}."
    return None


def _size(values: np.ndarray) -> float:
    """Returns the root of the mean square."""
    return float(np.sqrt(np.square(values, dtype=float).sum() / max(values.size, 1)))
