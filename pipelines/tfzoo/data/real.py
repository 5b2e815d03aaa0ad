"""The samples of `model.data`, as they enter the model."""

from collections.abc import Sequence
from typing import NoReturn

from tfzoo.config.data import DataConfig
from tfzoo.config.model import ModelConfig
from tfzoo.data.collection import Collection
from tfzoo.data.dataset import Dataset, Sample
from tfzoo.data.reader import Reader, naming
from tfzoo.data.stand_in import StandIn
from tfzoo.passes.frozen import FrozenModel
from tfzoo.records.doubt import Doubt
from tfzoo.storage.cache import Cache, fingerprint
from tfzoo_runtime.errors import TfzooError
from tfzoo_runtime.ports import Input


class _Fed(Exception):
    """Ends a task's run at its first call of the model."""

    def __init__(self, feeds: Sample) -> None:
        self.feeds = feeds


def _stop(feeds: Sample) -> NoReturn:
    raise _Fed(feeds)


class RealSamples(Dataset):
    """A sample is what the task first feeds the model, so it is just what a prediction feeds."""

    size: int

    def __init__(
        self, data: DataConfig, frozen: FrozenModel, model: ModelConfig, cache: Cache
    ) -> None:
        self._collection = Collection(data, model.processing)
        self._frozen, self._model, self._cache = frozen, model, cache
        self._reader = Reader(self._collection, self._stand_in(frozen.inputs))
        self.description, self.size = str(data.path), len(self._collection)

    @property
    def fingerprint(self) -> str:
        content = self._collection.fingerprint(self._cache.digest)
        return fingerprint([content, self._model.processing, self._model.processing_options])

    def sample(self, number: int, inputs: Sequence[Input]) -> Sample:
        example, model = self._collection[number % self.size], self._stand_in(inputs)
        with naming(example):
            try:
                self._reader.task.run(model, self._reader.item(example, model))
            except _Fed as fed:
                return fed.feeds
            raise TfzooError("It gives the model nothing to compute. Leave it out.")

    def doubts(self) -> list[Doubt]:
        example, model = self._collection[0], self._stand_in(self._frozen.inputs)
        with naming(example):
            return self._reader.task.doubts(model, self._reader.item(example, model))

    def _stand_in(self, inputs: Sequence[Input]) -> StandIn:
        model = self._model
        return StandIn(self._frozen, inputs, model.processing, model.processing_options, _stop)
