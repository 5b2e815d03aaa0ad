"""Samples as a camera could give them, for a blob that takes bytes."""

from collections.abc import Mapping, Sequence

from tfzoo.data.dataset import Dataset, Sample
from tfzoo.records.doubt import Doubt
from tfzoo.storage.cache import fingerprint
from tfzoo_runtime.pixels import Pixels
from tfzoo_runtime.ports import Input


class WholePixels(Dataset):
    """Another data set, in which each value of a picture is the nearest that a pixel gives."""

    def __init__(self, samples: Dataset, pixels: Mapping[str, Pixels]) -> None:
        self._samples, self._pixels = samples, pixels
        self.description, self.size = f"{samples.description}, in whole pixels", samples.size

    @property
    def fingerprint(self) -> str:
        return fingerprint([self._samples.fingerprint, repr(self._pixels)])

    def sample(self, number: int, inputs: Sequence[Input]) -> Sample:
        sample = self._samples.sample(number, inputs)
        return sample | {name: each.nearest(sample[name]) for name, each in self._pixels.items()}

    def doubts(self) -> list[Doubt]:
        return self._samples.doubts()
