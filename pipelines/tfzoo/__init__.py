"""Turn TensorFlow 1 checkpoints into verified, deployable models."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from tfzoo.errors import TfzooError
from tfzoo.version import __version__

if TYPE_CHECKING:
    from tfzoo.api import convert, inspect
    from tfzoo.evaluation import evaluate
    from tfzoo.fleet.zoo.pull import pull
    from tfzoo.fleet.zoo.restore import restore
    from tfzoo.prediction import predict
    from tfzoo_runtime import load

__all__ = [
    "TfzooError",
    "__version__",
    "convert",
    "evaluate",
    "inspect",
    "load",
    "predict",
    "pull",
    "restore",
]

# Resolved on first use, so that `load` does not bring in Hydra, nor `--help` NumPy.
_HOMES = {
    "convert": "tfzoo.api",
    "inspect": "tfzoo.api",
    "load": "tfzoo_runtime",
    "predict": "tfzoo.prediction",
    "evaluate": "tfzoo.evaluation",
    "pull": "tfzoo.fleet.zoo.pull",
    "restore": "tfzoo.fleet.zoo.restore",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'tfzoo' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
