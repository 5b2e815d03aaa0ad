"""What the search for an INT8 result asks of a back end's quantiser."""

import logging
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from tfzoo.data.dataset import Sample
from tfzoo.targets.int8.network import StepGraph
from tfzoo_runtime.errors import BackendError, TfzooError


@dataclass(frozen=True)
class FloatResult:
    """The float32 result to quantise. Its folder is scratch, to which a quantiser may add."""

    folder: Path
    runtime: dict[str, Any]  # what its writer told the engine
    is_detector: bool
    sample_count: int
    samples: Callable[[], Iterator[Sample]]  # reads the calibration samples anew


class StoredConstant(NamedTuple):
    shape: Sequence[int]
    dtype: np.dtype[Any]

    @property
    def is_weights(self) -> bool:
        """Whether it is a matrix or a kernel, and holds no indices."""
        is_real = self.dtype.kind == "f" or self.dtype.name in ("int8", "uint8")
        return is_real and sum(size > 1 for size in self.shape) > 1


class Quantiser(ABC):
    """Calibrates once, and then writes the model with any choice of its layers in INT8."""

    network: StepGraph
    has_learnt_ranges = False  # whether it takes ranges from a quantisation-aware model
    has_full_integer = False  # whether `write_full_integer` does more than `write`
    allows_float_layers = True  # if not, only `write_full_integer` gives a result

    @abstractmethod
    def write(self, layers: Collection[str], folder: Path) -> None:
        """Writes the model's files under their usual names, with these layers in INT8."""

    @abstractmethod
    def constants(self, folder: Path) -> Iterable[StoredConstant]:
        """Returns the constants of the files in the folder."""

    def weight_share(self, folder: Path) -> float:
        """Returns the bytes of the files' weights, as a share of what they take in float32.

        The graph, the biases and the ranges do not count, as they outweigh a tiny model's weights.
        """
        weights = [each for each in self.constants(folder) if each.is_weights]
        count = sum(math.prod(each.shape) for each in weights)
        stored = sum(math.prod(each.shape) * each.dtype.itemsize for each in weights)
        return stored / (4 * count) if count else 0.0

    def write_full_integer(self, folder: Path) -> None:
        """Writes the model with all in INT8 that can be, also its inputs and outputs."""
        self.write(self.network.layers, folder)

    def sections(self, folder: Path) -> dict[str, Any]:
        """Returns the parts of the manifest that differ for the INT8 files in the folder."""
        return {}


@contextmanager
def explained(tool: str) -> Iterator[None]:
    """Silences a quantiser's log, and turns its errors, which are of any type, into a message."""
    disabled = logging.root.manager.disable
    logging.disable(logging.ERROR)
    try:
        yield
    except (TfzooError, MemoryError, OSError):
        raise
    except Exception as error:
        reason = " ".join(str(error).split())[:400].rstrip(".")
        raise BackendError(
            f"{tool} cannot quantise this model: {reason}. Leave target.precision out."
        ) from error
    finally:
        logging.disable(disabled)
