"""Failures that are shown to the user as a message, without a traceback."""

from __future__ import annotations

import difflib
import os
from collections.abc import Iterable
from typing import Any

_PREAMBLE = ("Graph execution error", "Detected at node", "Node: ")  # of TensorFlow's messages


class TfzooError(Exception):
    """Its message names the cause and the cure."""


class VerificationError(TfzooError):
    """The result differs from its source. `sections` go into the failed run's manifest."""

    def __init__(self, message: str, sections: dict[str, Any] | None = None) -> None:
        super().__init__(message)
        self.sections = sections or {}


class TensorFlowError(TfzooError):
    """TensorFlow refuses a graph, or the values that it was fed. A trial run catches only this."""

    node = ""  # the name of the node that failed, where TensorFlow gives it

    @classmethod
    def of(cls, doing: str, complaint: str, node: str = "") -> TensorFlowError:
        """Returns the error, with a short message for TensorFlow's long one."""
        lines = (line for line in complaint.splitlines() if line[:1].strip())
        cause = next((line for line in lines if not line.startswith(_PREAMBLE)), complaint)
        error = cls(
            f"TensorFlow cannot {doing}{f' at {node}' if node else ''}: {cause[:400].rstrip('. ')}"
            ". Check the shapes and values in model.inputs; `tfzoo inspect` shows the graph's own."
        )
        error.node = node
        return error


class BackendError(TfzooError):
    """Another converter or runtime refuses a model, or the values that it was fed."""


class InputNotTaken(TfzooError):
    """A result refuses an input that the source takes, rather than give a wrong answer."""


def damaged_result(path: os.PathLike[str], why: str) -> TfzooError:
    return TfzooError(
        f"{path} is damaged: {why}. Copy the result again, or convert the model again."
    )


def missing_library(user: str, error: ModuleNotFoundError) -> TfzooError:
    """Returns the error for one of the runtime's optional libraries, with its install command."""
    module = str(error.name).partition(".")[0]
    package = {"PIL": "pillow"}.get(module, module)
    return TfzooError(f"{user} needs {package}. Run: pip install {package}.")


def debugging() -> bool:
    """Returns whether TFZOO_DEBUG=1 asks for tracebacks, and for a check after each pass."""
    return os.environ.get("TFZOO_DEBUG") == "1"


def nearest(name: str, known: Iterable[str], count: int = 3) -> list[str]:
    return difflib.get_close_matches(name, list(known), n=count, cutoff=0.5)


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """A sentence to append to a message; empty where nothing is near."""
    names = nearest(name, known)
    return f" Nearest: {', '.join(names)}." if names else ""


def listing(names: Iterable[object], most: int = 5) -> str:
    items = [str(name) for name in names]
    rest = f" and {len(items) - most} more" if len(items) > most else ""
    return ", ".join(items[:most]) + rest
