"""Verifies a written result against its source, and words the verdict."""

from pathlib import Path

import numpy as np

from tfzoo.checking import near_ties, verdicts
from tfzoo.checking.reference import Arrays, run_at_source_batch
from tfzoo.checking.runs import run_both
from tfzoo.config.schema import Config
from tfzoo.data.choice import open_dataset
from tfzoo.graph import op_kinds
from tfzoo.passes.frozen import FrozenModel
from tfzoo.records.verification import OutputCheck, Verification
from tfzoo.tasks import registry as tasks
from tfzoo_runtime.comparison.values import FLOAT16_TOLERANCE, FLOAT32_TOLERANCE
from tfzoo_runtime.errors import TfzooError, listing
from tfzoo_runtime.model import EMULATOR
from tfzoo_runtime.reference import Reference

_FINGERPRINT_VALUES = 32


def verify(
    frozen: FrozenModel, config: Config, folder: Path, precision: str, device: str | None = None
) -> Verification:
    """`precision` is that of the result's weights. It must pass on `device` and on the CPU.

    Unless it fails, the first sample stays in the folder with the source's outputs, for `parity`.
    """
    dataset, tolerance = open_dataset(frozen, config), tolerance_for(frozen, config, precision)
    runs = run_both(frozen, dataset, folder, device)
    random = _random_outputs(frozen)
    unverified = [*frozen.unverified, *(f"{name}, which is random" for name in random)]
    comparison = tasks.for_model(config.model).compare

    def judge(expected: Arrays, actual: Arrays) -> list[OutputCheck]:
        return verdicts.compare_pairs([(expected, actual)], comparison, tolerance, random)

    if retried := near_ties.without_a_swapped_sample(runs, judge, frozen, dataset, folder):
        runs = retried
        unverified.append(near_ties.SET_ASIDE)

    pairs = [pair for got in runs.actual.values() for pair in zip(runs.expected, got, strict=True)]
    if frozen.unresized_reference is not None:
        try:
            pairs.append(run_at_source_batch(frozen, runs.samples[0], runs.actual[device][0]))
        except TfzooError as reason:
            unverified.append(f"the change of batch size ({reason})")
    checks = verdicts.compare_pairs(pairs, comparison, tolerance, random)
    checks = [verdicts.unless_constant(c, runs.expected, runs.actual[device]) for c in checks]

    verdict = verdicts.overall(checks)
    worst = max((check.error for check in checks if check.error is not None), default=None)
    if verdict != "failed":
        compared = {name: v for name, v in runs.expected[0].items() if name not in random}
        origin = "the source in TensorFlow"
        Reference(runs.samples[0], compared, origin, config.model.compare, tolerance).save(folder)
    return Verification(
        verdict=verdict,
        summary=_summary(verdict, checks, worst, tolerance, unverified),
        ran="blob" if device == EMULATOR else config.target.name,
        error=worst,
        tolerance=tolerance,
        inputs=dataset.description,
        outputs=checks,
        unverified=unverified,
        fingerprint={name: fingerprint_of(value) for name, value in runs.actual[None][0].items()},
    )


def tolerance_for(frozen: FrozenModel, config: Config, precision: str) -> float:
    if config.verify.tolerance is not None:
        return config.verify.tolerance
    # Quantisation turns the least rounding error into a whole step.
    quantised = any(node.op.startswith("FakeQuant") for node in frozen.reference)
    return FLOAT16_TOLERANCE if quantised or precision == "float16" else FLOAT32_TOLERANCE


def _random_outputs(frozen: FrozenModel) -> list[str]:
    graph = frozen.reference
    random = graph.descendants(graph.of_op(op_kinds.RANDOM))
    return [name for name in frozen.output_names if graph.tensor(name).node in random]


def _summary(
    verdict: str,
    checks: list[OutputCheck],
    error: float | None,
    tolerance: float,
    unverified: list[str],
) -> str:
    findings = listing((f"{c.tensor} {c.detail}" for c in checks if c.verdict == verdict), 3)
    if verdict == "failed":
        return f"{findings} (tolerance {tolerance:g})"
    if verdict == "passed":
        summary = f"matches the source to {error or 0:.1e} (tolerance {tolerance:g})"
    else:
        summary = (
            f"inconclusive: {findings or 'no output can be compared'}. "
            "Give real inputs through model.data"
        )
    return summary + (f"; not verified: {listing(unverified)}" if unverified else "")


def fingerprint_of(value: np.ndarray) -> list[float]:
    """Returns a few of an output's values, by which a rebuild notices drift."""
    if value.dtype.kind not in "fiub" or value.size == 0:
        return []
    places = np.linspace(0, value.size - 1, min(value.size, _FINGERPRINT_VALUES)).astype(int)
    return list(np.nan_to_num(value.ravel()[places].astype(float), posinf=0, neginf=0).tolist())
