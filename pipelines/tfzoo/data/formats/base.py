"""What every format of real samples gives."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from tfzoo.records.labels import Labels
from tfzoo_runtime.errors import TfzooError, listing

if TYPE_CHECKING:
    import numpy as np
    from PIL import Image


@dataclass(frozen=True)
class Example:
    """One sample as it is kept: a file for the task to read, a picture, or arrays by their key."""

    name: str
    content: "Path | Image.Image | dict[str, np.ndarray]"
    labels: Labels | None = None


class Format(ABC):
    """Numbered examples, each read only when it is asked for."""

    title: str  # as in "20 samples in class folders"
    notes: Sequence[str] = ()  # say what was left out
    # Files that hold many samples or their labels. Those of a single sample are in `files_of`.
    shared_files: Sequence[Path] = ()
    holds_content = False  # the shared files hold the samples too

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def example(self, number: int) -> Example:
        """Returns that example, or raises an error that names it."""

    def files_of(self, number: int) -> Sequence[Path]:
        """Returns the files that only this example is read from. The first bears its name."""
        return ()

    def identity(self, number: int) -> object:
        """Returns what the example's place on the disk says of it, apart from its files' bytes."""
        return None


def read_text(file: Path) -> str:
    try:
        return file.read_text("utf-8-sig")
    except UnicodeDecodeError as error:
        raise TfzooError(f"{file} is not UTF-8 text. Save it as UTF-8.") from error


def left_out(files: Sequence[Path], reason: str) -> list[str]:
    """Returns the note on these files, if there are any."""
    return [f"Left out, {reason}: {listing(f.absolute() for f in files)}."] if files else []
