"""The files that come with a result, and that the model does not need in order to run."""

from pathlib import PurePath

README = "README.md"
EXAMPLE = "example.py"
REFERENCE = "reference.npz"
ARCHIVE = "nn_archive.tar.xz"
_SUFFIXES = (".html", ".md", ".py")


def is_companion(name: str) -> bool:
    """Returns whether a result's file is a page, an example, or a copy of the model's files."""
    return name in (REFERENCE, ARCHIVE) or PurePath(name).suffix in _SUFFIXES


def is_guide(name: str) -> bool:
    """Returns whether it is the README or an example, whose name nothing depends on."""
    return name == README or PurePath(name).match("example*.py")
