"""Prints the table that ends a sweep."""

from collections import defaultdict
from collections.abc import Sequence

from tfzoo.display import console
from tfzoo.records.benchmark import Benchmark
from tfzoo.zoo.sweep.cells import Cell


def show(cells: list[Cell], flags: Sequence[str] = ()) -> None:
    """Prints a row for each cell, each distinct error once, and any flags of a rebuild."""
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
    console.table([header, *map(_row, cells)])
    console.say()
    manifests = [cell.manifest for cell in cells]
    if any(manifest.sample for manifest in manifests):
        console.say("(sample): a bundled stand-in. Add checkpoint=PATH_OR_URL for a trained model.")
    if any(manifest.benchmark and manifest.benchmark.beside_other_jobs for manifest in manifests):
        console.say("*: measured beside other jobs.")
    for note in dict.fromkeys(note for cell in cells if cell.job for note in cell.job.notes):
        console.say(f"Note: {note}")
    doubts = ((cell.model, doubt) for cell in cells if cell.ok for doubt in cell.manifest.doubts)
    for model, doubt in dict.fromkeys(doubts):
        console.say(f"Doubt, of {model}: {doubt}")
    failed_targets = defaultdict(list)
    for cell in cells:
        if not cell.ok:
            failed_targets[cell.model, cell.manifest.error].append(cell.target)
    for (model, error), targets in failed_targets.items():
        console.complain(f"{model} ({', '.join(targets)}): {error}")
    good = sum(cell.ok for cell in cells)
    for flag in flags:
        console.say(f"Flagged: {flag}")
    flagged = f"; {len(flags)} of the ok are flagged, and need a look" if flags else ""
    console.say(f"{good} ok, {len(cells) - good} failed{flagged}")


def _row(cell: Cell) -> tuple[str, ...]:
    manifest, verify = cell.manifest, cell.manifest.converted.verify
    return (
        cell.model + (" (sample)" if manifest.sample else ""),
        cell.target,
        "ok" if cell.ok else "FAILED",
        verify["verdict"] if verify else "-",
        manifest.accuracy.brief if manifest.accuracy else "-",
        _latency(manifest.benchmark) if manifest.benchmark else "-",
        console.size(manifest.size) if cell.ok else "-",
        "cached" if manifest.all_cached else f"{manifest.seconds:.1f} s",
        str(cell.job.out) if cell.job else "-",
    )


def _latency(benchmark: Benchmark) -> str:
    return f"{benchmark.median_ms:.2f} ms{'*' if benchmark.beside_other_jobs else ''}"
