"""The files that come with a result, and that the model does not need in order to run."""

from pathlib import PurePath

README = "README.md"
REFERENCE = "reference.npz"
ARCHIVE = "nn_archive.tar.xz"
_SUFFIXES = (".html", ".md", ".py", ".conf")


def is_companion(name: str) -> bool:
    """Returns whether a result's file is a page, an example, or a copy of the model's files."""
    return name in (REFERENCE, ARCHIVE) or PurePath(name).suffix in _SUFFIXES
