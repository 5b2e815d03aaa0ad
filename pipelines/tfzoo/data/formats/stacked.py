"""An `.npz` file whose arrays hold the samples along their first axis."""

import math
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from tokenize import TokenError
from typing import TYPE_CHECKING

from tfzoo.data.formats.base import Example, Format
from tfzoo.records.labels import ClassLabel, Labels, PixelLabels
from tfzoo_runtime.errors import TfzooError

if TYPE_CHECKING:
    import numpy as np

_LABELS = "labels"
_DAMAGE = (zipfile.BadZipFile, zlib.error, TokenError, ValueError, EOFError, RuntimeError)
_SKIP_BYTES = 2**20


class _Stack:
    """One array of the archive, read a row at a time."""

    def __init__(self, archive: zipfile.ZipFile, member: str) -> None:
        from numpy.lib import format as npy

        self._stream = archive.open(member)
        is_first_version = npy.read_magic(self._stream) == (1, 0)
        read_header = npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0
        self.shape, by_columns, self._dtype = read_header(self._stream)
        if self._dtype.hasobject or not self.shape:
            raise ValueError(f"{member.removesuffix('.npy')} is no plain array of samples")
        self._start = self._stream.tell()
        # Saved by columns, as a transposed array is, a sample's values are spread over the file.
        self._whole = npy.read_array(archive.open(member)) if by_columns else None

    def __getitem__(self, number: int) -> "np.ndarray":
        import numpy as np

        if self._whole is not None:
            return np.asarray(self._whole[number])
        size = math.prod(self.shape[1:]) * self._dtype.itemsize
        place = self._start + number * size
        if place < self._stream.tell():
            self._stream.seek(0)
        # zipfile's own seek takes 16 MB at a time.
        while (gap := place - self._stream.tell()) and self._stream.read(min(gap, _SKIP_BYTES)):
            pass
        return np.frombuffer(self._stream.read(size), self._dtype).reshape(self.shape[1:])


class StackedArrays(Format):
    """Arrays keyed by input tensor. `labels` holds a class or a map of classes for each sample."""

    title = "an .npz file"
    holds_content = True

    def __init__(self, file: Path) -> None:
        self._file = file
        self.shared_files = [file]

    def __len__(self) -> int:
        return next(iter(self._stacks.values())).shape[0]

    def example(self, number: int) -> Example:
        with self._explained():
            arrays = {key: stack[number] for key, stack in self._stacks.items()}
        label = arrays.pop(_LABELS, None)
        name = f"sample {number} of {self._file.name}"
        return Example(name, arrays, None if label is None else self._labels(label, name))

    @cached_property
    def _stacks(self) -> dict[str, _Stack]:
        with self._explained(), zipfile.ZipFile(self._file) as archive:  # open members outlive it
            stacks = {n.removesuffix(".npy"): _Stack(archive, n) for n in archive.namelist()}
        counts = {key: stack.shape[0] for key, stack in stacks.items()}
        if not counts.keys() - {_LABELS}:
            raise TfzooError(f"{self._file} holds no inputs. Key its arrays by input tensor.")
        if len(set(counts.values())) > 1:
            sizes = ", ".join(f"{key} has {count}" for key, count in counts.items())
            raise TfzooError(
                f"The arrays of {self._file} differ in their number of samples: {sizes}. "
                "Stack the samples along the first axis of each."
            )
        return stacks

    @cached_property
    def _names(self) -> tuple[str, ...]:
        return tuple(sorted({_text(self._stacks[_LABELS][row]) for row in range(len(self))}))

    def _labels(self, given: "np.ndarray", name: str) -> Labels:
        label = given.squeeze()
        if label.dtype.kind in "US" and label.ndim == 0:
            return ClassLabel(_text(label), self._names)
        if label.dtype.kind in "biuf" and (label % 1 == 0).all():
            if label.ndim == 0:
                return ClassLabel(int(label))
            if label.ndim == 1 and label.min() == 0 and label.sum() == 1:
                return ClassLabel(int(label.argmax()))
            if label.ndim == 2:
                return PixelLabels(label.astype(int))
        raise TfzooError(
            f"The label of {name} is no class number, class name, one-hot row or map of class "
            f"numbers. Correct `{_LABELS}`, or leave it out to compare with the source."
        )

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except _DAMAGE as error:
            raise TfzooError(
                f"{self._file} is no readable .npz file: {error}. Write it with numpy.savez."
            ) from error


def _text(value: "np.ndarray") -> str:
    text = value.item()
    return text.decode(errors="replace") if isinstance(text, bytes) else str(text)
