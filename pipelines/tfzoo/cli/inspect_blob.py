"""What `tfzoo inspect` tells of a compiled blob, or of a result that has some."""

import json
from dataclasses import asdict
from pathlib import Path

from tfzoo.display import console
from tfzoo_runtime.blob import timing
from tfzoo_runtime.blob.by_layer import LayerTime
from tfzoo_runtime.blob.summary import Summary
from tfzoo_runtime.device_time import rounded_ms
from tfzoo_runtime.inspected import Inspected

_MOST_ROWS, _MOST_BARS = 12, 60


def as_json(found: Inspected) -> str:
    whole = found.whole
    if found.path.is_dir():
        figures = {
            "parts": [
                {"blob": p.path.name, "runs": p.runs} | asdict(p.summary) for p in found.parts
            ],
            "macs": found.macs,
            "bytes_moved": whole.bytes_moved,
            "engine_mac_share": whole.engine_share_of(found.macs),
            **asdict(whole.device_time),
        }
    else:
        figures = asdict(found.parts[0].summary)
    return json.dumps(figures | {"layers": list(map(asdict, found.layers))}, indent=1)


def show(found: Inspected) -> None:
    whole = found.whole
    totals = [["work", _work(whole, found.macs)], ["time", whole.device_time.summary]]
    if found.path.is_dir():
        console.table([["result", str(found.path)], *totals])
        console.say("\nBlobs")
        rows = [
            ["", p.path.name, str(p.runs), rounded_ms(p.estimate.ms), _work(p.estimate, p.macs)]
            for p in found.parts
        ]
        console.table([["", "blob", "runs", "ms", "work"], *rows])
    else:
        _show_blob(found.path, found.parts[0].summary, totals)
    _show_layers(found.layers, whole.ms)


def _work(estimate: timing.Estimate, macs: int) -> str:
    return (
        f"{macs:,} MACs, {estimate.engine_share_of(macs):.1%} of them on the hardware engine; "
        f"{console.size(estimate.bytes_moved)} moved"
    )


def _show_blob(path: Path, summary: Summary, totals: list[list[str]]) -> None:
    memory = (f"{console.size(size)} {name}" for name, size in summary.memory_bytes.items())
    threads = "two inference threads" if summary.threads > 1 else "the one thread that fits"
    rate = f"about {summary.estimated_fps:,.1f} frames a second with {threads}, if USB keeps up"
    console.table(
        [
            ["blob", f"{path} (version {summary.version})"],
            ["needs", f"{summary.shaves} shaves, {summary.cmx_slices} CMX slices"],
            ["memory", ", ".join(memory)],
            *totals,
            ["rate", rate],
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


def _show_layers(layers: list[LayerTime], total_ms: float) -> None:
    console.say("\nSlowest layers, as estimated")
    rows = [
        [
            "",
            layer.layer,
            rounded_ms(layer.estimated_ms),
            f"{layer.estimated_ms / (total_ms or 1):.0%}",
            layer.unit,
            layer.kind,
            layer.off_engine_because or "",
        ]
        for layer in layers[:_MOST_ROWS]
    ]
    console.table([["", "layer", "ms", "share", "unit", "kind", "off the engine because"], *rows])
    if len(layers) > _MOST_ROWS:
        console.say(f"  and {len(layers) - _MOST_ROWS} more; --json lists them")


def draw(found: Inspected) -> str:
    """Returns a web page with a bar for each of the slowest layers."""
    from tfzoo.display.templates import environment_for

    environment = environment_for(Path(__file__).parent, html=True)
    environment.filters["ms"] = rounded_ms
    whole, layers = found.whole, found.layers
    return environment.get_template("inspect_blob.html.jinja").render(
        name=found.path.resolve().name,
        time=whole.device_time,
        work=_work(whole, found.macs),
        layers=layers[:_MOST_BARS],
        others=layers[_MOST_BARS:],
    )
