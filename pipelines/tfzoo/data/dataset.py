"""What verification, calibration and the benchmark ask of their samples."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence

import numpy as np

from tfzoo.data.spread import spread
from tfzoo.records.doubt import Doubt
from tfzoo_runtime.ports import Input

Sample = dict[str, np.ndarray]  # a value for each input, keyed by its tensor
CHECKED = 2  # verification takes the samples before this number
FURTHER = 5  # and synthetic ones from this number on; those between calibrate
MOST_CALIBRATED = 16


class Dataset(ABC):
    """Numbered samples of one model's inputs, each made or read only when it is asked for.

    A number always gives the same sample, so that two uses stay apart by taking other numbers.
    """

    description: str  # says in the manifest where the samples come from
    size: int | None  # None where there is no end of samples

    @property
    @abstractmethod
    def fingerprint(self) -> str:
        """A digest that changes with the samples' content, and not with a file's path."""

    @abstractmethod
    def sample(self, number: int, inputs: Sequence[Input]) -> Sample:
        """Returns a sample for these inputs, in their order. The numbers wrap round at `size`.

        The inputs are the model's own, or those of a result that has fixed their shapes.
        """

    def doubts(self) -> list[Doubt]:
        """Returns the guesses that were made in preparing the samples."""
        return []

    def calibration(self, inputs: Sequence[Input], most: int = MOST_CALIBRATED) -> Iterator[Sample]:
        """Yields at least one sample to learn ranges from, apart from those that check the result.

        Of too few real samples, it takes the last.
        """
        for number in self._calibrating(most):
            yield self.sample(number, inputs)

    def _calibrating(self, most: int) -> Sequence[int]:
        if self.size is None:
            return range(CHECKED, FURTHER)[:most]
        return spread(range(CHECKED, self.size), most) or [self.size - 1]
