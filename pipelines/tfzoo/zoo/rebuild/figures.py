"""Takes what an index keeps of a good result out of its manifest."""

from tfzoo.records.manifest import Manifest
from tfzoo.records.plain import Json
from tfzoo.targets import registry as targets
from tfzoo.zoo.rebuild.records import Card, Figures, FixCount, VerificationFigures
from tfzoo_runtime.ports import Port


def figures_of(manifest: Manifest) -> Figures:
    converted = manifest.converted
    sections: Json = {
        section.key: section.for_index(converted.sections.get(section.key))
        for section in targets.sections()
    }
    return Figures(
        created=manifest.created,
        sample=manifest.sample,
        fixes=[FixCount.of(fix) for fix in converted.fixes],
        notes=manifest.notes,
        verify=VerificationFigures.model_validate(converted.verify or {}),
        benchmark=manifest.benchmark,
        files=manifest.files,
        bytes=manifest.size,
        doubts=manifest.doubts,
        accuracy=manifest.accuracy,
        source=manifest.source,
        card=_card(manifest),
        **sections,
    )


def _card(manifest: Manifest) -> Card:
    converted, model = manifest.converted, manifest.config.get("model", {})
    return Card(
        description=model.get("description", ""),
        task=model.get("processing"),
        inputs=[Port(port.tensor, port.dtype, port.shape) for port in converted.inputs],
        preparation=converted.preparation,
        outputs=converted.outputs,
    )
