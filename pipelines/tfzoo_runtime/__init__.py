"""Runs any result of tfzoo. It needs Python 3.8, NumPy, and the library that the result is for."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from tfzoo_runtime.errors import TfzooError
from tfzoo_runtime.version import __version__

if TYPE_CHECKING:
    from tfzoo_runtime.model import Model, load
    from tfzoo_runtime.parity import check_parity

__all__ = ["Model", "TfzooError", "__version__", "check_parity", "load"]

# Resolved on first use, as tfzoo imports this package for its errors and must start without NumPy.
_HOMES = {
    "Model": "tfzoo_runtime.model",
    "load": "tfzoo_runtime.model",
    "check_parity": "tfzoo_runtime.parity",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'tfzoo_runtime' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
