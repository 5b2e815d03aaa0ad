"""Write the target, then check what was written against the source."""

from dataclasses import asdict
from importlib import import_module
from pathlib import Path
from typing import Any

from tfzoo.config.schema import Config
from tfzoo.errors import VerificationError
from tfzoo.frozen import FrozenModel
from tfzoo.runtime.model import write_description
from tfzoo.targets.written import Written

_WRITERS = {
    "frozen_pb": "tfzoo.targets.tensorflow.frozen_pb",
    "saved_model": "tfzoo.targets.tensorflow.saved_model",
    "ir": "tfzoo.targets.openvino.ir",
    "ir_myriad": "tfzoo.targets.myriad",
}
_OTHER_ENGINES = {"mo": "tfzoo.targets.model_optimizer"}


def convert(frozen: FrozenModel, config: Config, folder: Path) -> dict[str, Any]:
    """Returns sections of the manifest."""
    writer = _OTHER_ENGINES.get(config.target.engine, _WRITERS[config.target.name])
    written: Written = import_module(writer).write(frozen, config, folder)
    write_description(
        folder,
        inputs=[asdict(port) for port in written.inputs],
        outputs=[asdict(port) for port in frozen.outputs],
        runtime=written.runtime,
        processing=config.model.processing,
        processing_options=config.model.processing_options,
        facts=frozen.metadata.to_json(),
    )
    sections = {
        "inputs": [asdict(port) for port in written.inputs],
        "outputs": [asdict(port) for port in frozen.outputs],
        "fixes": [asdict(fix) for fix in (*frozen.fixes, *written.fixes)],
        "notes": [*frozen.notes, *written.notes],
        "precision": written.precision,
        "verify": {"verdict": "skipped", "summary": "not verified, as verify.enabled is false"},
        **written.sections,
    }
    if config.verify.enabled:
        from tfzoo.evaluate.check import verify

        frozen.release_weights()
        report = sections["verify"] = verify(frozen, config, folder, written.precision)
        if report["verdict"] == "failed":
            raise VerificationError(
                f"Verification failed: {report['summary']}. The result is not kept. "
                "Try another target, or real inputs through verify.inputs.",
                sections,
            )
    return sections
