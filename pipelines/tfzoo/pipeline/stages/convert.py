"""Write the target, then check what was written against the source."""

import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, cast

from tfzoo.checking.ahead import Ahead
from tfzoo.checking.reference import Source
from tfzoo.config.schema import Config
from tfzoo.data.choice import open_dataset
from tfzoo.data.stand_in import StandIn
from tfzoo.passes.frozen import FrozenModel
from tfzoo.pipeline.guides import write_guides
from tfzoo.records.converted import Converted, VerifySection
from tfzoo.records.doubt import Doubt
from tfzoo.records.privacy import names_a_place
from tfzoo.records.verification import Verification
from tfzoo.targets import registry as targets
from tfzoo.targets.base import Artifact, Target
from tfzoo.targets.int8 import step as int8
from tfzoo.tasks import registry as tasks
from tfzoo_runtime.errors import BackendError, VerificationError
from tfzoo_runtime.model import Model, write_description

if TYPE_CHECKING:
    from tfzoo.checking.check import Fault
    from tfzoo.checking.cuts import CutWriter


def convert(
    frozen: FrozenModel, config: Config, folder: Path, ask: Callable[[list[Doubt]], None]
) -> Converted:
    """Writes the result into the empty folder, and returns its part of the manifest.

    `ask` gets the doubts so far before each slow step, and may stop the job.
    """
    target = targets.find(config.target.name)
    with _with_cures(frozen, config):
        adapted, config, record = _convert(frozen, config, folder, ask)
    record = int8.run(target, adapted, config, folder, record)
    with _with_cures(frozen, config):
        record.notes += target.finalise(adapted, config, folder)
    write_guides(folder, config, record)
    return record


@contextmanager
def _with_cures(frozen: FrozenModel, config: Config) -> Iterator[None]:
    try:
        yield
    except BackendError as error:
        from tfzoo.pipeline import cures

        raise BackendError(cures.explain(error, frozen, config, _try)) from error


def _try(frozen: FrozenModel, config: Config, folder: Path, verify: bool) -> None:
    """Raises an error unless the model converts and loads, and with `verify` is right."""
    target = targets.find(config.target.name)
    target.require_extra()
    frozen = _adapted(target, frozen, config)
    artifact = _write(target, frozen, config, folder)
    if not verify:
        Model(folder)
        return
    report, fault = _verify(target, frozen, config, folder, artifact)
    if fault or (config.strict and report.verdict == "inconclusive"):
        raise VerificationError(report.summary)


def _convert(
    given: FrozenModel, config: Config, folder: Path, ask: Callable[[list[Doubt]], None]
) -> tuple[FrozenModel, Config, Converted]:
    """Returns the adapted model, the config that held, and the record of the result in floats."""
    target = targets.find(config.target.name)
    target.refuse_foreign_keys(config.target)
    target.require_extra()
    frozen = _adapted(target, given, config)
    doubts = [*frozen.doubts, *open_dataset(frozen, config).doubts(), *int8.doubts(frozen, config)]
    ask(doubts)
    started = time.monotonic()
    with Ahead(frozen, config) as ahead:
        artifact = _write(target, frozen, config, folder)
        seconds = time.monotonic() - started
    ask(artifact.doubts)
    record = Converted(
        inputs=artifact.inputs,
        outputs=frozen.outputs,
        preparation=_preparation(frozen, artifact, config),
        fixes=[*frozen.fixes, *artifact.fixes],
        notes=[*frozen.notes, *artifact.notes],
        doubts=[*doubts, *artifact.doubts],
        precision=target.written_precision(config),
        verify={"verdict": "skipped", "summary": "not verified, as verify.enabled is false"},
        sections=artifact.sections,
        provisional=artifact.provisional,
    )
    if not config.verify.enabled:
        return frozen, config, record
    report, fault = _verify(target, frozen, config, folder, artifact, ahead.source)
    if fault and (fallback := target.fallback(config, artifact)):
        shutil.rmtree(folder)
        folder.mkdir()
        frozen, config, record = _convert(given, fallback.config, folder, ask)
        return frozen, config, replace(record, notes=[*record.notes, fallback.note])
    if fault:
        write_cut = partial(_write_cut, target, config, artifact)
        report, failure = _investigate(write_cut, frozen, config, folder, report, fault, seconds)
        record.verify = cast(VerifySection, asdict(report))
        raise VerificationError(failure, record.to_json())
    record.verify = cast(VerifySection, asdict(report))
    return frozen, config, record


def _adapted(target: Target, frozen: FrozenModel, config: Config) -> FrozenModel:
    adapted = target.adapt(frozen, config)
    if frozen.independent is None or adapted.reference is frozen.reference:
        return adapted
    # The graph from the source's own library lacks the target's change.
    name = "tfzoo's rebuild of the model, with the target's change"
    return replace(adapted, independent=None, reference_name=name)


def _write(
    target: Target, frozen: FrozenModel, config: Config, folder: Path, like: Artifact | None = None
) -> Artifact:
    artifact = ((like and like.write_alike) or target.write)(frozen, config, folder)
    write_description(
        folder,
        inputs=[asdict(port) for port in artifact.inputs],
        outputs=[asdict(port) for port in frozen.outputs],
        runtime={"engine": target.engine, **artifact.runtime},
        processing=config.model.processing,
        # What a file among the options says was read into the facts.
        processing_options={
            name: value
            for name, value in config.model.processing_options.items()
            if not names_a_place(f"model.processing_options.{name}", value)
        },
        facts=frozen.metadata.to_json(),
    )
    return artifact


def _write_cut(
    target: Target, config: Config, whole: Artifact, cut: FrozenModel, scratch: Path
) -> str | None:
    return _write(target, cut, target.for_inner_tensors(config), scratch, whole).verify_on


def _preparation(frozen: FrozenModel, artifact: Artifact, config: Config) -> str | None:
    """Returns the task's words on its inputs."""
    task, options = config.model.processing, config.model.processing_options
    model = StandIn(frozen, artifact.inputs, task, options, run=dict)
    return tasks.find(task).preparation(model)


def _verify(
    target: Target,
    frozen: FrozenModel,
    config: Config,
    folder: Path,
    artifact: Artifact,
    source: Source | None = None,
) -> "tuple[Verification, Fault | None]":
    from tfzoo.checking import check

    write_cut = partial(_write_cut, target, config, artifact)
    frozen.release_weights()
    precision = target.written_precision(config)
    return check.verify(frozen, config, folder, precision, artifact.verify_on, write_cut, source)


def _investigate(
    write_cut: "CutWriter",
    frozen: FrozenModel,
    config: Config,
    folder: Path,
    report: Verification,
    fault: "Fault",
    write_seconds: float,
) -> tuple[Verification, str]:
    """Returns the completed report of a wrong result, and the message that ends the job."""
    from tfzoo.checking import departure, evidence
    from tfzoo.pipeline import cures

    limit = departure.Limit(config.verify.search_seconds, write_seconds)
    report = evidence.investigate(report, fault, config, folder, write_cut, limit)
    message = evidence.explain(report, fault)
    if report.departure:
        message = cures.around_fault(message, report.departure.tensor, frozen, config, _try, limit)
    return report, message
