"""The manifest's account of an INT8 result, beside the float32 one."""

import statistics
import time
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import cast

from tfzoo.checking.check import fingerprint_of
from tfzoo.config.schema import Config
from tfzoo.data.dataset import Sample
from tfzoo.display import console
from tfzoo.graph import Graph, Node, op_kinds
from tfzoo.lowering.draft import lower
from tfzoo.passes.base import Pass, Phase
from tfzoo.passes.frozen import FrozenModel
from tfzoo.records.converted import Converted, VerifySection
from tfzoo.targets.int8.check import Check
from tfzoo.targets.int8.network import Step
from tfzoo.targets.int8.quantiser import Quantiser
from tfzoo.targets.int8.search import Candidate
from tfzoo_runtime.companions import is_companion
from tfzoo_runtime.errors import listing
from tfzoo_runtime.model import DESCRIPTION, Model

_LAYERS = op_kinds.CONVOLUTIONS | op_kinds.MATRIX_PRODUCTS
_MOST_STEPS_TO_LAYER = 6  # a converter names a layer after its bias, batch norm or activation
_TIMED_CALLS = range(3, 21)
_TIMED_SECONDS = 1.0


@dataclass(frozen=True)
class SearchOutcome:
    """What the search found, and the float32 result that it is set against."""

    best: Candidate
    quantiser: Quantiser
    calibration_samples: int
    float_bytes: int
    original: Model
    sample: Sample  # for timing both
    probe: Sample | None  # for the fingerprint, which must not tell of a real sample


@dataclass(frozen=True)
class SizeAndSpeed:
    """The size and the speed of one result."""

    bytes: int
    median_ms: float


@dataclass(frozen=True)
class Quantisation:
    """The manifest's `quantisation`."""

    summary: str
    float32: SizeAndSpeed
    int8: SizeAndSpeed
    size_share: float
    weight_share: float
    layers: int
    float_layers: list[str]  # the most sensitive first
    full_integer: bool
    learnt_ranges: bool
    calibration_samples: int
    checks: list[Check]


def recorded(
    outcome: SearchOutcome, frozen: FrozenModel, config: Config, record: Converted
) -> Converted:
    """Returns the float32 result's record, with all that quantising has changed."""
    best, network = outcome.best, outcome.quantiser.network
    names = {name: _source_name(frozen.graph, network.steps[name]) for name in network.layers}
    result = Model(best.folder)
    section = _section(outcome, result, [names[name] for name in best.in_float])
    in_int8 = [names[name] for name in network.layers if name not in best.in_float]
    detail = f"Quantised, with ranges from {section.calibration_samples} samples."
    if section.learnt_ranges:
        detail += " Where training learnt a tensor's range, that one is kept."
    step = Pass("int8", Phase.LOWERING, False, lambda _, report: report.fixed(in_int8, detail))
    return replace(
        record,
        fixes=[*record.fixes, *lower([step], frozen, config).journal.fixes],
        precision="int8",
        verify=_verdict(record.verify, best, result(outcome.probe) if outcome.probe else {}),
        notes=[*record.notes, *_notes(section, best)],
        sections=record.sections
        | outcome.quantiser.sections(best.folder)
        | {"quantisation": asdict(section)},
    )


def size_of(folder: Path) -> int:
    return sum(file.stat().st_size for file in folder.iterdir() if _is_of_model(file.name))


def _is_of_model(name: str) -> bool:
    return name != DESCRIPTION and not is_companion(name)


def _section(outcome: SearchOutcome, result: Model, in_float: list[str]) -> Quantisation:
    float_ms, int8_ms = _median_times([outcome.original, result], outcome.sample)
    float32 = SizeAndSpeed(outcome.float_bytes, float_ms)
    int8 = SizeAndSpeed(size_of(outcome.best.folder), int8_ms)
    layers = len(outcome.quantiser.network.layers)
    return Quantisation(
        summary=f"{layers - len(in_float)} of {layers} layers; "
        f"{console.size(int8.bytes)} (float32 {console.size(float32.bytes)}); "
        f"{int8_ms:,.2f} ms (float32 {float_ms:,.2f} ms)",
        float32=float32,
        int8=int8,
        size_share=int8.bytes / float32.bytes,
        weight_share=outcome.best.size_share,
        layers=layers,
        float_layers=in_float,
        full_integer=outcome.best.full_integer,
        learnt_ranges=outcome.quantiser.has_learnt_ranges,
        calibration_samples=outcome.calibration_samples,
        checks=outcome.best.checks,
    )


def _median_times(models: list[Model], sample: Sample) -> list[float]:
    """Returns milliseconds. The calls alternate, so that a busy machine slows both alike."""
    seconds: list[list[float]] = [[] for _ in models]
    for call in range(_TIMED_CALLS.stop):
        for model, times in zip(models, seconds, strict=True):
            started = time.perf_counter()
            model(sample)
            times.append(time.perf_counter() - started)
        if call in _TIMED_CALLS and sum(map(sum, seconds)) > _TIMED_SECONDS:
            break
    return [1000 * statistics.median(times[1:]) for times in seconds]  # the first call allocates


def _verdict(before: VerifySection | None, best: Candidate, outputs: Sample) -> VerifySection:
    """Returns the verdict on the INT8 files. `before` is that on the float32 ones."""
    assert before is not None
    if before["verdict"] == "skipped" and best.passed:
        return before
    main = best.failed_check or next((check for check in best.checks if check.held_out), None)
    if main is None:
        verdict = "inconclusive"
        text = "inconclusive: the samples that did not calibrate hold nothing to score"
    else:
        verdict = before["verdict"] if best.passed else "failed"
        text = f"{main} ({main.certainty})"
    changed = {
        "verdict": verdict,
        "summary": f"{text}; before quantising, {before['summary']}",
        "error": main and max(main.loss, 0.0),
        "tolerance": main.limit if main else before.get("tolerance"),
        "fingerprint": {name: fingerprint_of(value) for name, value in outputs.items()},
    }
    return cast(VerifySection, {**before, **changed})


def _notes(section: Quantisation, best: Candidate) -> list[str]:
    notes = []
    if section.float_layers:
        notes.append(f"To keep accuracy, these stay in float32: {listing(section.float_layers)}.")
    if best.why_not_full_integer:
        notes.append(
            "The steps before and after the layers stay in float32, as the model does not allow "
            f"full integer. {best.why_not_full_integer}"
        )
    return notes


def _source_name(source: Graph, step: Step) -> str:
    """Returns the name of the source's layer, or failing that the converter's."""
    names = (clue.removesuffix(":0") for clue in step.clues)
    nodes = [source[name] for name in names if name in source]
    for _ in range(_MOST_STEPS_TO_LAYER):
        if layer := next((node for node in nodes if node.op in _LAYERS), None):
            return layer.name
        nodes = [nearer for node in nodes for nearer in _towards_layer(source, node)]
    return step.name


def _towards_layer(source: Graph, node: Node) -> list[Node]:
    """Returns what reads a layer's weights, or what makes the input of a step after the layer."""
    return [node.inputs[0].node] if node.inputs else list(source.consumers(node))
