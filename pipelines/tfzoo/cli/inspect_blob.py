"""What `tfzoo inspect` prints about a compiled blob."""

import json
from dataclasses import asdict
from pathlib import Path

from tfzoo.display import console
from tfzoo_runtime.blob.summary import summarise
from tfzoo_runtime.emulated import open_emulator


def show(path: Path, as_json: bool) -> None:
    summary = summarise(open_emulator(path))
    if as_json:
        console.say(json.dumps(asdict(summary), indent=1))
        return
    memory = (f"{console.size(size)} {name}" for name, size in summary.memory_bytes.items())
    console.table(
        [
            ["blob", f"{path} (version {summary.version})"],
            ["needs", f"{summary.shaves} shaves, {summary.cmx_slices} CMX slices"],
            ["memory", ", ".join(memory)],
            ["work", f"{summary.macs:,} MACs, {console.size(summary.bytes_moved)} moved"],
        ]
    )
    for title, ports in (("Inputs", summary.inputs), ("Outputs", summary.outputs)):
        console.say(f"\n{title}")
        console.table([["", p.tensor, p.dtype, str(p.shape), p.axes] for p in ports])
    console.say("\nStages")
    rows = [
        ["", s.engine, s.kind, str(s.count), f"{s.macs:,}", console.size(s.bytes_moved)]
        for s in summary.stages
    ]
    console.table([["", "engine", "kind", "count", "MACs", "moved"], *rows])
