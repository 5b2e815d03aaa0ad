"""What `tfzoo inspect` tells of a compiled blob, or of a result that has some."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from tfzoo.display import console
from tfzoo_runtime.blob import by_layer, timing
from tfzoo_runtime.blob.by_layer import LayerTime
from tfzoo_runtime.blob.summary import Summary, summarise
from tfzoo_runtime.chain import blobs_of, stored_parts
from tfzoo_runtime.device_time import rounded_ms
from tfzoo_runtime.emulated import open_emulator
from tfzoo_runtime.errors import TfzooError
from tfzoo_runtime.model import DESCRIPTION, Description

_MOST_ROWS, _MOST_BARS = 12, 60


@dataclass(frozen=True)
class _Part:
    path: Path
    runs: int  # for one call of the model
    macs: int  # of all its runs: those of the source's layers where known, or else the blob's
    summary: Summary
    estimate: timing.Estimate  # of all its runs
    layers: list[LayerTime]


@dataclass(frozen=True)
class Inspected:
    """One blob, or a result's blobs."""

    path: Path
    parts: list[_Part]

    @property
    def whole(self) -> timing.Estimate:
        return timing.total(part.estimate for part in self.parts)

    @property
    def macs(self) -> int:
        return sum(part.macs for part in self.parts)

    @property
    def layers(self) -> list[LayerTime]:
        layers = (layer for part in self.parts for layer in part.layers)
        return sorted(layers, key=lambda layer: -layer.estimated_ms)


def is_myriad_result(path: Path) -> bool:
    if not (path / DESCRIPTION).is_file():
        return False
    try:
        parts = stored_parts(Description(path).runtime)
        return any(part["place"] == "device" and "myriad_options" in part for part in parts)
    except (TfzooError, KeyError):  # a model of Keras or TensorFlow.js may have such a file too
        return False


def inspect(path: Path) -> Inspected:
    if not path.is_dir():
        return Inspected(path, [_part(path)])
    blobs = blobs_of(path, Description(path).runtime, "The estimate")
    parts = [
        _part(blob, f"{blob.stem} " if len(blobs) > 1 else "", *_runs_and_macs(blob))
        for blob in blobs
    ]
    return Inspected(path, parts)


def _runs_and_macs(blob: Path) -> tuple[int, int]:
    manifest = blob.with_name("manifest.json")
    try:
        parts = json.loads(manifest.read_bytes())["myriad"]["parts"]
        part = {part["blob"]: part for part in parts}[blob.name]
        iterations = int(part.get("turns") or 1)
        return int(part["calls"]) * iterations, int(part["macs"]) * iterations
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise TfzooError(
            f"{manifest} is missing or damaged, and only it says how often each blob runs. "
            "Inspect one .blob, or convert the model again."
        ) from error


def _part(path: Path, prefix: str = "", runs: int = 1, macs: int | None = None) -> _Part:
    emulator = open_emulator(path, to_run=False)
    estimate = timing.estimate(emulator).repeated(runs)
    layers = by_layer.slowest_first(estimate, by_layer.read_names(path), prefix)
    macs = estimate.macs if macs is None else macs
    return _Part(path, runs, macs, summarise(emulator), estimate, layers)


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
