"""Calls a result on its probes, within a time limit and on several cores."""

import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, wait
from contextlib import contextmanager

from tfzoo.checking.probes.probe import Probe
from tfzoo.data.dataset import Sample
from tfzoo.display import console
from tfzoo_runtime.errors import TfzooError
from tfzoo_runtime.model import Model

_SLOWER = 1000  # a result that takes this many times as long as its source has hung
_MOST_LANES = 4  # each holds a copy of the result


@contextmanager
def lanes_for(calls: int) -> Iterator[int]:
    """Yields how many emulated calls to make at once, and shares NumPy's threads among them.

    Only the emulator's matrix products would otherwise use a second core.
    """
    from threadpoolctl import ThreadpoolController

    blas = ThreadpoolController().select(user_api="blas")
    cores = min((library["num_threads"] for library in blas.info()), default=1)
    lanes = max(min(cores, calls, _MOST_LANES), 1)
    with blas.limit(limits=cores // lanes):
        yield lanes


class Calls:
    """Each model takes one of the next probes. `limit` is that of the source, in seconds."""

    def __init__(self, models: Sequence[Model], probes: list[Probe], limit: float | None) -> None:
        self._models, self._probes, self._limit = models, probes, limit
        self._begun: dict[Probe, Future[Sample]] = {}

    def outputs(self, probe: Probe) -> Sample:
        """Ask in the probes' order. No engine can be interrupted, so a late call is left to run."""
        number = self._probes.index(probe)
        with console.step(f"checking input {number + 1} of {len(self._probes)}"):
            return self._outputs(probe, number)

    def _outputs(self, probe: Probe, number: int) -> Sample:
        if self._limit is None and len(self._models) == 1:
            return self._models[0](probe.inputs)
        if probe not in self._begun:
            pairs = zip(self._models, self._probes[number:], strict=False)
            self._begun = {each: _begin(model, each.inputs) for model, each in pairs}
        slowest = max(each.seconds for each in self._begun)
        seconds = self._limit and self._limit + _SLOWER * slowest
        wait(self._begun.values(), seconds)  # for all, so that none runs on after a failure
        if not self._begun[probe].done():
            raise TfzooError(f"it did not end within {seconds:.0f} s")
        return self._begun[probe].result()


def _begin(model: Model, inputs: Sample) -> Future[Sample]:
    outcome: Future[Sample] = Future()

    def work() -> None:
        try:
            outcome.set_result(model(inputs))
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    return outcome
