"""The earlier import path of `tfzoo_runtime.model`."""

from tfzoo_runtime.model import (
    DESCRIPTION,
    FORMAT,
    Description,
    Model,
    load,
    require_cpu,
    write_description,
)

__all__ = [
    "DESCRIPTION",
    "FORMAT",
    "Description",
    "Model",
    "load",
    "require_cpu",
    "write_description",
]
