"""Runs the source on the first probes, while a writer's own work leaves a core idle."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from tfzoo.checking.reference import Source
from tfzoo.config.schema import Config
from tfzoo.data.choice import open_dataset, open_synthetic
from tfzoo.data.dataset import CHECKED
from tfzoo.passes.frozen import FrozenModel
from tfzoo_runtime.errors import TfzooError
from tfzoo_runtime.ports import Input


class Ahead:
    """Within its block, the model's `meanwhile` begins the runs. They have ended after it.

    Verification takes an answer only for the very same inputs, and meets any error again.
    """

    def __init__(self, frozen: FrozenModel, config: Config) -> None:
        self._frozen, self._config = frozen, config
        self._pool, self._is_open = ThreadPoolExecutor(1), config.verify.enabled
        self.source: Source | None = None

    def __enter__(self) -> "Ahead":
        self._frozen.meanwhile = self._begin
        return self

    def __exit__(self, *error: object) -> None:
        self._frozen.meanwhile, self._is_open = None, False
        self._pool.shutdown(cancel_futures=any(error))

    def _begin(self, inputs: list[Input]) -> None:
        if not self._is_open:
            return
        self._is_open, frozen, config = False, self._frozen, self._config
        with suppress(TfzooError):
            count = 1 if open_dataset(frozen, config).size else CHECKED
            synthetic = open_synthetic(frozen, config)
            samples = [synthetic.sample(number, inputs) for number in range(count)]
            self.source = Source(frozen)
            for sample in samples:
                self._pool.submit(self.source.run_ahead, sample)
