"""Images or recordings in a folder, or in a folder for each class."""

import os
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from tfzoo.data.formats.base import Example, Format, left_out
from tfzoo.records.labels import ClassLabel


def files_under(folder: Path) -> Iterator[Path]:
    """Yields every file that is not hidden, in a fixed order. It enters a linked folder once."""

    def refuse(error: OSError) -> None:
        raise error

    for parent, folders, names in os.walk(folder, onerror=refuse, followlinks=True):
        here = Path(parent)
        folders[:] = sorted(
            name
            for name in filter(_is_shown, folders)
            if not here.resolve().is_relative_to((here / name).resolve())  # a link upwards
        )
        yield from (here / name for name in sorted(filter(_is_shown, names)))


def _is_shown(name: str) -> bool:
    return not name.startswith(".") and name != "__MACOSX"


class Folder(Format):
    """The files of one kind. Where most lie in subfolders, these are taken for their classes."""

    def __init__(self, root: Path, files: Sequence[Path], suffixes: Collection[str]) -> None:
        self._root = root
        taken = [file for file in files if file.suffix.lower() in suffixes]
        others = [file for file in files if file.suffix.lower() not in suffixes]
        self.notes = left_out(others, "as the model reads no such file")
        loose = [file for file in taken if file.parent == root]
        filed = [file for file in taken if file.parent != root]
        self.has_several_classes = len({file.relative_to(root).parts[0] for file in filed}) > 1
        self._classes: tuple[str, ...] = ()
        if not loose or (self.has_several_classes and len(loose) < len(filed)):
            # A class with no samples still has its place in the order.
            folders = (path.name for path in root.iterdir() if path.is_dir())
            self._classes, taken = tuple(sorted(filter(_is_shown, folders))), filed
            self.notes += left_out(loose, "in no class's folder")
        elif filed:
            self.notes += ["The subfolders are not taken for classes, as they hold too few files."]
        self._names = [file.relative_to(root).as_posix() for file in taken]
        self.title = "class folders" if self._classes else "a folder"

    def __len__(self) -> int:
        return len(self._names)

    def example(self, number: int) -> Example:
        name = self._names[number]
        label = ClassLabel(name.partition("/")[0], self._classes) if self._classes else None
        return Example(name, self._root / name, label)

    def files_of(self, number: int) -> Sequence[Path]:
        return [self._root / self._names[number]]

    def identity(self, number: int) -> object:
        return [self._names[number], len(self._classes), self._classes if number == 0 else ()]
