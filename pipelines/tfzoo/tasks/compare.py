"""The comparisons that any task may use. The runtime holds them, to check a device with."""

from tfzoo_runtime.comparison.values import (
    FLOAT16_TOLERANCE,
    FLOAT32_TOLERANCE,
    OutputCheck,
    Outputs,
    Verdict,
    elements,
    rows,
)

__all__ = [
    "FLOAT16_TOLERANCE",
    "FLOAT32_TOLERANCE",
    "OutputCheck",
    "Outputs",
    "Verdict",
    "elements",
    "rows",
]
