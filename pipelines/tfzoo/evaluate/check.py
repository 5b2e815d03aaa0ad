"""Run the result and the reference on the same inputs, and give a verdict."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from tfzoo.config.schema import Config
from tfzoo.data.choice import open_dataset
from tfzoo.errors import TfzooError, listing
from tfzoo.evaluate.reference import run_at_baked_batch, run_reference
from tfzoo.frozen import FrozenModel
from tfzoo.graph import op_kinds
from tfzoo.runtime import load
from tfzoo.runtime.model import Description
from tfzoo.tasks import compare
from tfzoo.tasks import registry as tasks
from tfzoo.tasks.compare import OutputCheck

_SAMPLES = 2  # it takes two to see that an output depends on the input
_FINGERPRINT_VALUES = 32
_ROUNDING = 1e-5
_WORST_FIRST = ("failed", "passed", "inconclusive")


def verify(
    frozen: FrozenModel, config: Config, folder: Path, precision: str, device: str | None = None
) -> dict[str, Any]:
    """The manifest's `verify` section. `precision` is that of the result's weights."""
    model = Description(folder)
    tolerance = config.verify.tolerance
    if tolerance is None:
        # Quantisation turns the least rounding error into a whole step.
        quantised = any(node.op.startswith("FakeQuant") for node in frozen.reference)
        coarse = quantised or precision == "float16"
        tolerance = compare.FLOAT16_TOLERANCE if coarse else compare.FLOAT32_TOLERANCE
    dataset = open_dataset(frozen, config)
    count = min(dataset.size or _SAMPLES, _SAMPLES)
    feeds = [dataset.sample(number, model.inputs) for number in range(count)]
    if model.window and not config.verify.inputs:
        frames = max(model.window.frames // model.window.step // 3, 1) * model.window.step
        feeds.insert(1, dataset.sample(0, model.window.ports(model.inputs, frames)))
    try:
        expected = run_reference(frozen, feeds)
    except TfzooError as error:
        if config.verify.inputs:
            raise
        raise TfzooError(
            f"The source does not run on made-up inputs. {error} Or give real inputs through "
            "verify.inputs."
        ) from error
    frozen.release_weights()  # so that the source and the result are never in memory at once
    actual = list(map(load(folder, device), feeds))

    random = _random_outputs(frozen)
    unverified = [*frozen.unverified, *(f"{name}, which is random" for name in random)]
    comparison = tasks.for_model(config.model).compare
    pairs = list(zip(expected, actual, strict=True))
    if frozen.unresized_reference is not None:
        try:
            pairs.append(run_at_baked_batch(frozen, feeds[0], actual[0]))
        except TfzooError as reason:
            unverified.append(f"the change of batch size ({reason})")
    checks: list[OutputCheck] = []
    for wanted, got in pairs:
        if certain := {name: value for name, value in wanted.items() if name not in random}:
            checks += comparison(certain, {name: got[name] for name in certain}, tolerance)
    checks = [_unless_constant(check, expected, actual) for check in _worst_of_each(checks)]

    verdict = next((v for v in _WORST_FIRST if any(c.verdict == v for c in checks)), "inconclusive")
    worst = max((check.error for check in checks if check.error is not None), default=None)
    return {
        "verdict": verdict,
        "summary": _summary(verdict, checks, worst, tolerance, unverified),
        "error": worst,
        "tolerance": tolerance,
        "inputs": dataset.description,
        "outputs": [asdict(check) for check in checks],
        "unverified": unverified,
        "fingerprint": {name: _fingerprint(value) for name, value in actual[0].items()},
    }


def _random_outputs(frozen: FrozenModel) -> list[str]:
    graph = frozen.reference
    random = graph.descendants(graph.of_op(op_kinds.RANDOM))
    return [name for name in frozen.output_names if graph.tensor(name).node in random]


def _worst_of_each(checks: list[OutputCheck]) -> list[OutputCheck]:
    worst: dict[str, OutputCheck] = {}
    for check in sorted(checks, key=lambda c: (_WORST_FIRST.index(c.verdict), -(c.error or 0))):
        worst.setdefault(check.tensor, check)
    return list(worst.values())


def _unless_constant(
    check: OutputCheck, expected: list[dict[str, np.ndarray]], actual: list[dict[str, np.ndarray]]
) -> OutputCheck:
    """Agreement on an output that never changes proves nothing."""
    if check.verdict != "passed" or check.tensor not in expected[0]:
        return check
    spread = _spread([outputs[check.tensor] for outputs in expected])
    if spread == 0:
        return replace(check, verdict="inconclusive", detail="is constant in the source too")
    if spread > _ROUNDING and _spread([outputs[check.tensor] for outputs in actual]) == 0:
        return replace(check, verdict="failed", detail="is constant where the source's is not")
    return check


def _spread(samples: list[np.ndarray]) -> float:
    """How far the samples differ from each other, or a single sample within itself."""
    first, last = samples[0], samples[-1]
    if first.shape != last.shape or (len(samples) == 1 and first.size == 1):
        return 1.0
    if len(samples) == 1:
        last = first.ravel()[:1]
    if first.dtype.kind not in "fc":
        return float(np.any(first != last))
    first, last = np.nan_to_num(first, posinf=0, neginf=0), np.nan_to_num(last, posinf=0, neginf=0)
    return float(np.abs(first - last).max(initial=0) / (np.abs(first).max(initial=0) or 1))


def _summary(
    verdict: str,
    checks: list[OutputCheck],
    error: float | None,
    tolerance: float,
    unverified: list[str],
) -> str:
    told = listing((f"{c.tensor} {c.detail}" for c in checks if c.verdict == verdict), 3)
    if verdict == "failed":
        return f"{told} (tolerance {tolerance:g})"
    if verdict == "passed":
        summary = f"matches the source to {error or 0:.1e} (tolerance {tolerance:g})"
    else:
        summary = (
            f"inconclusive: {told or 'no output can be compared'}. "
            "Give real inputs through verify.inputs"
        )
    return summary + (f"; not verified: {listing(unverified)}" if unverified else "")


def _fingerprint(value: np.ndarray) -> list[float]:
    if value.dtype.kind not in "fiub" or value.size == 0:
        return []
    places = np.linspace(0, value.size - 1, min(value.size, _FINGERPRINT_VALUES)).astype(int)
    return list(np.nan_to_num(value.ravel()[places].astype(float), posinf=0, neginf=0).tolist())
