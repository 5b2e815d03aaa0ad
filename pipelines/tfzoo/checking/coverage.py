"""Says which sizes and values a result was checked at."""

from collections.abc import Sequence

from tfzoo.checking.probes.plan import Plan
from tfzoo.checking.probes.probe import extremes, in_words
from tfzoo.checking.runs import Run
from tfzoo.records.verification import CheckedInput, Coverage
from tfzoo_runtime.errors import listing


def coverage_of(runs: Sequence[Run], plan: Plan, is_exact: bool) -> Coverage:
    """The user's samples are counted, but nothing is told of their sizes and values."""
    counted = [run for run in runs if run.probe.kind != "spare" and not run.was_refused]
    set_aside = {run.probe for run in counted if run.is_ill_conditioned}
    checked = list(dict.fromkeys(run.probe for run in counted if run.probe not in set_aside))
    samples = [probe.inputs for probe in checked if not probe.is_private]
    sizes = dict.fromkeys(tuple(probe.shapes) for probe in checked if not probe.is_private)
    inputs = [
        CheckedInput(
            name,
            [list(each[place]) for each in sizes],
            extremes([sample[name] for sample in samples]),
        )
        for place, name in enumerate(samples[0] if samples else ())
    ]
    return Coverage(
        values="any" if is_exact else "realistic",
        probes=len(checked),
        dropped=plan.dropped,
        ill_conditioned=len(set_aside),
        inputs=inputs,
        branches=len(plan.sides),
        branches_taken=len(plan.taken),
    )


def describe(coverage: Coverage) -> str:
    """Returns a phrase such as "on 9 inputs: x:0 [1 to 33, 4] from -1000 to 1000"."""
    kind = "realistic input" if coverage.values == "realistic" else "input"
    text = f"on {coverage.probes} {kind}{'s' * (coverage.probes != 1)}"
    inputs = [
        f"{each.tensor} {_sizes(each.shapes)}{in_words(each.range)}" for each in coverage.inputs
    ]
    return f"{text}: {listing(inputs, 3)}" if inputs else text


def _sizes(shapes: list[list[int]]) -> str:
    spans = ((min(sizes), max(sizes)) for sizes in zip(*shapes, strict=False))
    return f"[{', '.join(f'{low} to {high}' if low < high else str(low) for low, high in spans)}]"
