"""Turn TensorFlow and Keras checkpoints into verified, deployable models."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from tfzoo_runtime.errors import TfzooError
from tfzoo_runtime.version import __version__

if TYPE_CHECKING:
    from tfzoo.api.conversion import convert, inspect
    from tfzoo.api.evaluation import evaluate
    from tfzoo.api.prediction import predict
    from tfzoo.zoo.fetching.pull import pull
    from tfzoo.zoo.fetching.restore import restore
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
    "convert": "tfzoo.api.conversion",
    "inspect": "tfzoo.api.conversion",
    "load": "tfzoo_runtime",
    "predict": "tfzoo.api.prediction",
    "evaluate": "tfzoo.api.evaluation",
    "pull": "tfzoo.zoo.fetching.pull",
    "restore": "tfzoo.zoo.fetching.restore",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'tfzoo' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
