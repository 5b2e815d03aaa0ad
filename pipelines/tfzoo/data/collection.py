"""The real samples that `model.data` describes, before any model reads them."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from hashlib import sha256
from pathlib import Path

from tfzoo.config.data import DataConfig
from tfzoo.data.formats.base import Example
from tfzoo.data.formats.recognition import open_format
from tfzoo.data.orientation import as_labelled
from tfzoo.data.splits import samples_in
from tfzoo.data.spread import spread
from tfzoo.display import console
from tfzoo.storage.cache import fingerprint
from tfzoo.tasks import registry as tasks
from tfzoo_runtime.errors import TfzooError, listing


class Collection:
    """The examples of one format, less those that the split and the limit leave out."""

    def __init__(self, data: DataConfig, task: str | None) -> None:
        if not data.path:
            raise TfzooError("model.data names no samples. Give model.data.path.")
        if data.limit is not None and data.limit < 1:
            raise TfzooError(f"The limit on samples must be at least 1, but is {data.limit}.")
        root = Path(data.root) if data.root else None
        if root and not root.is_dir():
            raise TfzooError(f"The data's root {root} is no folder. Check the path.")
        self._data = data
        self._format = open_format(data.path, root, tasks.entry_of(task))

    def __len__(self) -> int:
        return len(self._numbers)

    def __getitem__(self, place: int) -> Example:
        self._files_of(self._numbers[place])
        return as_labelled(self._format.example(self._numbers[place]), self._data.exif)

    def leave_out(self, places: Sequence[int]) -> None:
        """Drops the examples at these places, after which the others move up."""
        if dropped := set(places):
            self._numbers = [n for place, n in enumerate(self._numbers) if place not in dropped]

    @property
    def title(self) -> str:
        return self._format.title

    @property
    def notes(self) -> Sequence[str]:
        return () if self._data.split else self._format.notes  # a split leaves out on purpose

    def fingerprint(self, digest: Callable[[Path], str]) -> str:
        """Returns a digest of the samples' content, which stays the same when they are moved."""
        total = sha256()
        for part in self._parts(digest):
            total.update(fingerprint(part).encode())
        return total.hexdigest()

    def _parts(self, digest: Callable[[Path], str]) -> Iterator[object]:
        shared = [digest(file) for file in self._format.shared_files]
        yield [self.title, len(self.notes), self._data.exif, shared]
        if self._format.holds_content and not self._data.split:
            yield self._data.limit  # to count the samples, a cached run would have to load NumPy
            return
        for number in console.progress(self._numbers, "reading the data"):
            files = self._files_of(number)
            yield [number, self._format.identity(number), [digest(file) for file in files]]

    def _files_of(self, number: int) -> Sequence[Path]:
        files = self._format.files_of(number)
        if missing := [file for file in files if not file.is_file()]:
            raise TfzooError(
                f"The data lacks {listing(missing)}. Restore it, or remove its sample."
            )
        return files

    @cached_property
    def _numbers(self) -> Sequence[int]:
        if not len(self._format):
            raise TfzooError(
                " ".join([f"{self._data.path} holds no samples.", *self.notes, "Check the path."])
            )
        split = self._data.split
        numbers = samples_in(Path(split), self._format) if split else range(len(self._format))
        return spread(numbers, self._data.limit)
