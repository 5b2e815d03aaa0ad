"""Prints the table that ends a sweep."""

from collections import defaultdict
from collections.abc import Sequence

from tfzoo.display import console
from tfzoo.zoo import measures
from tfzoo.zoo.sweep.entries import SweepEntry
from tfzoo_runtime.device_time import DeviceTime


def show(entries: list[SweepEntry], flags: Sequence[str] = ()) -> None:
    """Prints a row for each entry, each distinct error once, and any flags of a rebuild."""
    header = (
        "model",
        "target",
        "status",
        "verify",
        "accuracy",
        "latency",
        "size",
        "time",
        "folder",
    )
    console.table([header, *map(_row, entries)])
    console.say()
    manifests = [entry.manifest for entry in entries]
    if any(manifest.sample for manifest in manifests):
        console.say("(sample): a bundled stand-in. Add checkpoint=PATH_OR_URL for a trained model.")
    if any(manifest.benchmark and manifest.benchmark.beside_other_jobs for manifest in manifests):
        console.say("*: measured beside other jobs.")
    if any(DeviceTime.among(manifest.converted.sections) for manifest in manifests):
        console.say("estimated: for the target's device, without USB. Other times are this CPU's.")
    for note in dict.fromkeys(note for entry in entries if entry.job for note in entry.job.notes):
        console.say(f"Note: {note}")
    doubts = (
        (entry.model, doubt) for entry in entries if entry.ok for doubt in entry.manifest.doubts
    )
    for model, doubt in dict.fromkeys(doubts):
        console.say(f"Doubt, of {model}: {doubt}")
    failed_targets = defaultdict(list)
    for entry in entries:
        if not entry.ok:
            failed_targets[entry.model, entry.manifest.error].append(entry.target)
    for (model, error), targets in failed_targets.items():
        console.complain(f"{model} ({', '.join(targets)}): {error}")
    good = sum(entry.ok for entry in entries)
    for flag in flags:
        console.say(f"Flagged: {flag}")
    flagged = f"; {len(flags)} of the ok are flagged, and need a look" if flags else ""
    console.say(f"{good} ok, {len(entries) - good} failed{flagged}")


def _row(entry: SweepEntry) -> tuple[str, ...]:
    manifest, verify = entry.manifest, entry.manifest.converted.verify
    quality = measures.quality(manifest.accuracy, verify.get("error") if verify else None)
    latency = measures.latency(manifest.benchmark, manifest.converted.sections)
    return (
        entry.model + (" (sample)" if manifest.sample else ""),
        entry.target,
        "ok" if entry.ok else "FAILED",
        verify["verdict"] if verify else "-",
        quality.text if quality and (entry.ok or manifest.accuracy) else "-",
        latency.text if latency else "-",
        console.size(manifest.size) if entry.ok else "-",
        "cached" if manifest.all_cached else f"{manifest.seconds:.1f} s",
        str(entry.job.out) if entry.job else "-",
    )
