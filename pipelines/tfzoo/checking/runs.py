"""Runs the source and a result on the same samples."""

from dataclasses import dataclass
from pathlib import Path

from tfzoo.checking.reference import Arrays, run_reference
from tfzoo.data.dataset import Dataset, Sample
from tfzoo.passes.frozen import FrozenModel
from tfzoo_runtime.errors import TfzooError
from tfzoo_runtime.model import MOST_EMULATED_CALLS, Description, Model

_SAMPLES = 2  # it takes two to see that an output depends on the input


@dataclass(frozen=True)
class Runs:
    """Each list has an entry for each sample."""

    samples: list[Sample]
    expected: list[Arrays]
    actual: dict[str | None, list[Arrays]]  # by device; None is the default, the CPU


def run_both(
    frozen: FrozenModel,
    dataset: Dataset,
    folder: Path,
    device: str | None,
    samples: list[Sample] | None = None,
) -> Runs:
    """Runs the result as `tfzoo.load` does by default, and also on `device`.

    The samples are the data set's first ones, unless others of it are given.
    """
    samples = samples or _samples(dataset, Description(folder))
    try:
        expected = run_reference(frozen, samples)
    except TfzooError as error:
        if dataset.size is not None:  # the user's own samples
            raise
        raise TfzooError(
            f"The source does not run on made-up inputs. {error} Or give real inputs through "
            "model.data."
        ) from error
    frozen.release_weights()  # so that the source and the result are never in memory at once
    actual = {
        each: list(map(Model(folder, each, MOST_EMULATED_CALLS), samples))
        for each in dict.fromkeys([device, None])
    }
    return Runs(samples, expected, actual)


def _samples(dataset: Dataset, result: Description) -> list[Sample]:
    count = min(dataset.size or _SAMPLES, _SAMPLES)
    samples = [dataset.sample(number, result.inputs) for number in range(count)]
    if (window := result.window) and dataset.size is None:
        # A result with a window also promises to take shorter input.
        frames = max(window.frames // window.step // 3, 1) * window.step
        samples.insert(1, dataset.sample(0, window.ports(result.inputs, frames)))
    return samples
