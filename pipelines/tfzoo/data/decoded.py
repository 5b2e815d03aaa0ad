"""Samples for a model that was cut after its decoding."""

from collections.abc import Callable, Sequence
from functools import cached_property

from tfzoo.data.dataset import Dataset, Sample
from tfzoo.passes.frozen import FrozenModel
from tfzoo.records.doubt import Doubt
from tfzoo.tf import run_graph
from tfzoo_runtime.errors import TfzooError
from tfzoo_runtime.ports import Input, as_input


class Decoded(Dataset):
    """The whole model's samples, as its own decoding gives them.

    So sparse indices are valid and a recording has its sample rate, as no synthetic tensor would.
    Where that gives no sample that fits, the samples are opened for the cut model itself.
    """

    def __init__(self, cut: FrozenModel, open_for: Callable[[FrozenModel], Dataset]) -> None:
        assert cut.uncut is not None
        self._cut, self._whole, self._open_for = cut, cut.uncut, open_for
        try:
            self._encoded: Dataset | None = open_for(self._whole)
            self._decode(self._encoded, 0, cut.inputs)
        except TfzooError:
            self._encoded = None
        self._used = self._encoded or self._direct
        self.description, self.size = self._used.description, self._used.size

    @cached_property
    def _direct(self) -> Dataset:
        return self._open_for(self._cut)

    @property
    def fingerprint(self) -> str:
        return self._used.fingerprint

    def doubts(self) -> list[Doubt]:
        return self._used.doubts()

    def sample(self, number: int, inputs: Sequence[Input]) -> Sample:
        if self._encoded is not None:
            try:
                return self._decode(self._encoded, number, inputs)
            except TfzooError:
                if self.size is not None:  # the user's own samples
                    raise
        return self._direct.sample(number, inputs)

    def _decode(self, encoded: Dataset, number: int, inputs: Sequence[Input]) -> Sample:
        shaped = {port.tensor: port for port in inputs}
        values = encoded.sample(number, [shaped.get(p.tensor, p) for p in self._whole.inputs])
        if decoded := [name for name in shaped if name not in values]:
            values = values | run_graph(self._whole.reference, decoded, values)
        return {port.tensor: as_input(port, values[port.tensor]) for port in inputs}
