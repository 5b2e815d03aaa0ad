"""The table that ends a sweep."""

from collections import defaultdict

from tfzoo import console
from tfzoo.fleet.sweep.cells import Cell


def show(cells: list[Cell]) -> None:
    header = ("model", "target", "status", "verify", "latency", "size", "time", "folder")
    console.table([header, *map(_row, cells)])
    console.say()
    if any(cell.manifest.get("sample") for cell in cells):
        console.say("(sample): a bundled stand-in. Add checkpoint=PATH_OR_URL for a trained model.")
    if any((cell.manifest.get("benchmark") or {}).get("beside_other_jobs") for cell in cells):
        console.say("*: measured beside other jobs.")
    for note in dict.fromkeys(note for cell in cells if cell.job for note in cell.job.notes):
        console.say(f"Note: {note}")
    failures = defaultdict(list)
    for cell in cells:
        if not cell.ok:
            failures[cell.model, cell.manifest["error"]].append(cell.target)
    for (model, error), targets in failures.items():
        console.complain(f"{model} ({', '.join(targets)}): {error}")
    good = sum(cell.ok for cell in cells)
    console.say(f"{good} ok, {len(cells) - good} failed")


def _row(cell: Cell) -> tuple[str, ...]:
    manifest = cell.manifest
    stages = manifest.get("stages", [])
    benchmark = manifest.get("benchmark") or {}
    latency = f"{benchmark['median_ms']:.2f} ms" if benchmark.get("median_ms") else "-"
    return (
        cell.model + (" (sample)" if manifest.get("sample") else ""),
        cell.target,
        "ok" if cell.ok else "FAILED",
        (manifest.get("verify") or {}).get("verdict", "-"),
        latency + ("*" if benchmark.get("beside_other_jobs") else ""),
        console.size(sum(file["bytes"] for file in manifest["files"])) if cell.ok else "-",
        "cached" if was_cached(cell) else f"{sum(stage['seconds'] for stage in stages):.1f} s",
        str(cell.job.out) if cell.job else "-",
    )


def was_cached(cell: Cell) -> bool:
    return cell.ok and all(stage["cached"] for stage in cell.manifest["stages"][1:])
