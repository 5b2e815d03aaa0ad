"""Keeps a result that changed for the worse from replacing the last good one."""

from collections.abc import Iterator

from tfzoo.config.zoo import GateConfig
from tfzoo.records import changes
from tfzoo.records.manifest import Manifest
from tfzoo_runtime.errors import TfzooError

NAME = "gate"  # stands for the stage in a failed run's manifest


def judge(gate: GateConfig, new: Manifest, last: Manifest | None) -> None:
    """Raises an error if the new result may not replace `last`. What it cannot judge is a note."""
    good = last if last and last.ok else None
    objections = dict(_objections(gate, new, good))
    if not objections:
        new.notes.extend(_blind_spots(gate, new, good))
        return
    new.failed_stage = NAME
    opened = " ".join(f"gate.{key}=false" for key in objections)
    raise TfzooError(
        f"The gate stopped this result. {' '.join(objections.values())} "
        f"If that is meant, run once with {opened}."
    )


def _objections(
    gate: GateConfig, new: Manifest, good: Manifest | None
) -> Iterator[tuple[str, str]]:
    """Yields the key of each check that fails, with its reason."""
    doubts = changes.new_doubts(new.doubts, good.doubts if good else [])
    if gate.doubts and doubts:
        yield "doubts", " ".join(f"A doubt is new: {doubt}" for doubt in doubts)
    if good is None:
        return
    if gate.source and (change := changes.other_source(new.source, good.source)):
        yield "source", f"The source changed: {change}."
    if gate.drift and _fingerprint(good) and not _fingerprint(new):
        yield "drift", "It was not verified, so its drift is unknown."
    if gate.drift and (drift := changes.drift(_fingerprint(new), _fingerprint(good))):
        yield "drift", f"Its outputs drifted: {drift}."
    if gate.accuracy and good.accuracy:
        if fall := changes.fall(new.accuracy, good.accuracy, gate.max_drop):
            yield "accuracy", f"Its accuracy fell: {fall}."
        elif good.accuracy.labelled and not good.accuracy.is_comparable_with(new.accuracy):
            yield "accuracy", f"It has no {good.accuracy.metric} on labelled data to compare."


def _blind_spots(gate: GateConfig, new: Manifest, good: Manifest | None) -> Iterator[str]:
    if gate.drift and not _fingerprint(new):
        yield "gate.drift sees nothing, as it needs verification."
    elif gate.drift and good and not _fingerprint(good):
        yield "gate.drift had nothing to compare with, as the last result was not verified."
    if gate.accuracy and not (new.accuracy and new.accuracy.labelled):
        yield "gate.accuracy cannot see a worse model, as it needs labelled model.data."


def _fingerprint(manifest: Manifest) -> changes.Fingerprint | None:
    verify = manifest.converted.verify
    return verify.get("fingerprint") if verify else None
