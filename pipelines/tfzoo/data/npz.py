"""The one sample of a `verify.inputs` file."""

import hashlib
import zipfile
from collections.abc import Collection, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np

from tfzoo.data.dataset import Dataset, Sample
from tfzoo.data.synthetic import Synthetic
from tfzoo.storage.cache import fingerprint
from tfzoo_runtime.errors import TfzooError, did_you_mean
from tfzoo_runtime.ports import Input, with_port


class NpzFile(Dataset):
    """Arrays keyed by tensor name. An input that the file leaves out is synthetic."""

    size = 1

    def __init__(self, file: str, rest: Synthetic, unused_inputs: Collection[str]) -> None:
        self.description = file
        self._path, self._rest, self._unused_inputs = Path(file), rest, unused_inputs

    @cached_property
    def fingerprint(self) -> str:
        arrays = [
            [name, array.dtype.str, array.shape, hashlib.sha256(array.tobytes()).hexdigest()]
            for name, array in sorted(self._read().items())
        ]
        return fingerprint([arrays, self._rest.fingerprint])

    def sample(self, number: int, inputs: Sequence[Input]) -> Sample:
        arrays, names = self._read(), [port.tensor for port in inputs]
        for name in arrays:
            if name not in names and name not in self._unused_inputs:
                raise TfzooError(
                    f"verify.inputs: {name} in {self._path} is no input of the model."
                    f"{did_you_mean(name, names)} Key the arrays by tensor name."
                )
        given = {name: array for name, array in arrays.items() if name in names}
        return self._rest.complete(given, 0, inputs)

    def _read(self) -> Sample:
        try:
            with np.load(self._path) as arrays:
                return {with_port(name): arrays[name] for name in arrays}
        except (OSError, ValueError, EOFError, TypeError, zipfile.BadZipFile) as error:
            raise TfzooError(
                f"verify.inputs: {self._path} is no readable .npz file. Write it with numpy.savez, "
                "keyed by tensor name."
            ) from error
