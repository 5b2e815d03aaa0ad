"""Tells a near-tie from a fault, by trying further samples.

Suppression is greedy. Where rounding flips one near-tie among crowded boxes, the winner suppresses
other neighbours, and so on down a chain. That is rare and hits one sample; a fault comes again.
"""

from collections.abc import Callable
from pathlib import Path

from tfzoo.checking.reference import Arrays
from tfzoo.checking.runs import Runs, run_both
from tfzoo.data.dataset import Dataset
from tfzoo.passes.frozen import FrozenModel
from tfzoo.records.verification import OutputCheck
from tfzoo_runtime.model import Description

Judge = Callable[[Arrays, Arrays], list[OutputCheck]]
FURTHER_SAMPLES = 2
SET_ASIDE = (
    f"one sample, on which near-ties swapped many boxes ({FURTHER_SAMPLES} further ones passed)"
)


def without_a_swapped_sample(
    runs: Runs, judge: Judge, frozen: FrozenModel, dataset: Dataset, folder: Path
) -> Runs | None:
    """Returns the runs with further samples in place of the one that failed only by swaps.

    Returns None unless there is exactly one such, and all the others and the further ones pass.
    """
    checks = _checks_by_sample(runs, judge)
    unpassed = [place for place, each in enumerate(checks) if not _all_pass(each)]
    if len(unpassed) != 1 or len(checks) == 1:
        return None
    faults = [check for check in checks[unpassed[0]] if check.verdict == "failed"]
    numbers = dataset.spare_numbers(FURTHER_SAMPLES)
    if not faults or not all(check.swapped for check in faults) or len(numbers) < FURTHER_SAMPLES:
        return None
    inputs, device = Description(folder).inputs, next(iter(runs.actual))
    further = run_both(
        frozen, dataset, folder, device, [dataset.sample(n, inputs) for n in numbers]
    )
    if not all(map(_all_pass, _checks_by_sample(further, judge))):
        return None

    def exchanged(old: list[Arrays], new: list[Arrays]) -> list[Arrays]:
        return [*(each for place, each in enumerate(old) if place not in unpassed), *new]

    return Runs(
        exchanged(runs.samples, further.samples),
        exchanged(runs.expected, further.expected),
        {each: exchanged(outputs, further.actual[each]) for each, outputs in runs.actual.items()},
    )


def _checks_by_sample(runs: Runs, judge: Judge) -> list[list[OutputCheck]]:
    return [
        [check for outputs in runs.actual.values() for check in judge(expected, outputs[place])]
        for place, expected in enumerate(runs.expected)
    ]


def _all_pass(checks: list[OutputCheck]) -> bool:
    return all(check.verdict == "passed" for check in checks)
