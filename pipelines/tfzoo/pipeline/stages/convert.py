"""Write the target, then check what was written against the source."""

from dataclasses import asdict
from pathlib import Path
from typing import cast

from tfzoo.config.schema import Config
from tfzoo.errors import VerificationError
from tfzoo.frozen import FrozenModel
from tfzoo.records.converted import Converted, VerifySection
from tfzoo.runtime.model import write_description
from tfzoo.targets import registry as targets


def convert(frozen: FrozenModel, config: Config, folder: Path) -> Converted:
    """Writes the result into the empty folder, and returns its part of the manifest."""
    target = targets.find(config.target.name)
    target.refuse_foreign_keys(config.target)
    target.require_extra()
    frozen = target.adapt(frozen, config)
    artifact = target.write(frozen, config, folder)
    write_description(
        folder,
        inputs=[asdict(port) for port in artifact.inputs],
        outputs=[asdict(port) for port in frozen.outputs],
        runtime={"engine": target.engine, **artifact.runtime},
        processing=config.model.processing,
        processing_options=config.model.processing_options,
        facts=frozen.metadata.to_json(),
    )
    record = Converted(
        inputs=artifact.inputs,
        outputs=frozen.outputs,
        fixes=[*frozen.fixes, *artifact.fixes],
        notes=[*frozen.notes, *artifact.notes],
        doubts=[*frozen.doubts, *artifact.doubts],
        precision=target.precision,
        verify={"verdict": "skipped", "summary": "not verified, as verify.enabled is false"},
        sections=artifact.sections,
        provisional=artifact.provisional,
    )
    if config.verify.enabled:
        from tfzoo.verification.check import verify

        frozen.release_weights()
        report = verify(frozen, config, folder, target.precision, artifact.verify_on)
        record.verify = cast(VerifySection, asdict(report))
        if report.verdict == "failed":
            raise VerificationError(
                f"Verification failed: {report.summary}. The result is not kept. "
                "Try another target, or real inputs through verify.inputs.",
                record.to_json(),
            )
    return record
