"""Blobs with and without the rewrites for the Myriad X's engine, and Model Optimizer's.

The blobs are kept under `engine/` in the work folder, so a second run only estimates them anew.
"""

import json
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from scripts.benchmarks import process
from scripts.benchmarks.workspace import CHECKED, Workspace
from tfzoo.config.schema import Config
from tfzoo.lowering.myriad import engine
from tfzoo.lowering.myriad.options import MyriadOptions
from tfzoo.targets.model_optimizer import tool
from tfzoo.targets.myriad.compiler import Compiler
from tfzoo_runtime.blob import Blob, Emulator
from tfzoo_runtime.blob.timing import estimate, total
from tfzoo_runtime.errors import TfzooError

SAMPLES = ("avod", "openseq2seq", "ugatit", "ssd", "faster_rcnn", "mask_rcnn")
# These take minutes in all, and the rewrites find nothing in them.
_LEFT_OUT = ("ffn_", "od_faster_", "od_ssd_", "od_train_", "od_zoo_ssd_mobilenet_")
_RECORD = "blobs.json"
_FROZEN = "frozen.pb"
# Returns the `parts` of a manifest's `myriad`, with each blob's path, and the names of the fixes.
_Maker = Callable[[Path], dict[str, Any]]


class Figures(NamedTuple):
    share: float
    megabytes: float
    ms: float

    def __str__(self) -> str:
        return f"{self.share:.1%} | {self.megabytes:,.1f} | {self.ms:,.1f}"


def _kept(folder: Path, make: _Maker) -> dict[str, Any]:
    if not (folder / _RECORD).exists():
        (folder / _RECORD).write_text(json.dumps(make(folder)))
    return json.loads((folder / _RECORD).read_text())


def _record(folder: Path, myriad: dict[str, Any], fixes: list[str]) -> dict[str, Any]:
    parts = [part | {"blob": str(folder / part["blob"])} for part in myriad["parts"]]
    for weights in folder.glob("*.bin"):
        weights.unlink()
    return {"parts": parts, "fixes": fixes}


def _figures(record: dict[str, Any]) -> Figures:
    """The share is of the source's MACs, so zeros that a blob multiplies by do not raise it."""
    parts = [(part, part["turns"] or 1) for part in record["parts"]]
    timed = total(
        estimate(Emulator(Blob(Path(part["blob"]).read_bytes()))).repeated(part["calls"] * times)
        for part, times in parts
    )
    macs = sum(part["macs"] * times for part, times in parts)
    return Figures(timed.engine_share_of(macs), timed.bytes_moved / 1e6, timed.ms)


def _before_and_after(work: Workspace, name: str, make: Callable[..., Any]) -> list[dict[str, Any]]:
    after = _kept(work.folder("engine", name, "after"), partial(make, rewrites=True))
    if set(after["fixes"]).isdisjoint(engine.DETAILS):
        return [after, after]
    return [_kept(work.folder("engine", name, "before"), partial(make, rewrites=False)), after]


def _network(name: str) -> Any:
    from scripts.benchmarks.family_layers import NETWORKS
    from tests.support.graphs import Net

    build, shapes = NETWORKS[name]
    return Net(build, *shapes)


def _from_network(name: str, folder: Path, rewrites: bool) -> dict[str, Any]:
    built = _network(name).write(folder, compile=True, engine_rewrites=rewrites)
    return _record(built.folder, built.myriad, built.fixes)


def _from_model_optimizer(name: str, macs: int, folder: Path) -> dict[str, Any]:
    from tfzoo.graph.serialise import to_graph_def

    (folder / _FROZEN).write_bytes(to_graph_def(_network(name).frozen.graph).SerializeToString())
    compiler = Compiler(Config(target=MyriadOptions(), cache=str(folder / "cache")))
    try:
        tool.run(
            [f"--input_model={folder / _FROZEN}", "--data_type=FP16", f"--output_dir={folder}"]
        )
        blob = compiler.compile((folder / _FROZEN).with_suffix(".xml"), [], {}).blob
    except TfzooError as error:
        return {"error": str(error)}
    finally:
        (folder / _FROZEN).unlink()
    (folder / "model.blob").write_bytes(blob)
    part = {"blob": "model.blob", "calls": 1, "turns": None, "macs": macs}
    return _record(folder, {"parts": [part]}, [])


def _from_checkpoint(
    work: Workspace, settings: Callable[[], list[str]], folder: Path, rewrites: bool
) -> dict[str, Any]:
    out = folder / "result"
    unchecked = "verify.enabled=false", "benchmark.enabled=false", "strict=false"
    target = "target=ir_myriad", f"target.engine_rewrites={rewrites}"
    process.tfzoo(*settings(), *target, *unchecked, f"out={out}", f"cache={work.folder('cache')}")
    manifest = json.loads((out / "manifest.json").read_text())
    return _record(out, manifest["myriad"], [fix["name"] for fix in manifest["fixes"]])


def _print_head(first: str, *forms: str) -> None:
    columns = " | ".join(f"{form}: on the engine | MB moved | Estimated ms" for form in forms)
    print(f"| {first} | {columns} |\n|---" + "|--:" * 3 * len(forms) + "|")


def print_table(work: Workspace) -> None:
    from scripts.benchmarks.family_layers import NETWORKS

    _print_head("Real layer shapes", "Before", "After", "Model Optimizer")
    for name in NETWORKS:
        ours = _before_and_after(work, name, partial(_from_network, name))
        make = partial(_from_model_optimizer, name, sum(part["macs"] for part in ours[0]["parts"]))
        peer = _kept(work.folder("engine", name, "model_optimizer"), make)
        cells = [*map(_figures, ours), "fails | |" if "error" in peer else _figures(peer)]
        print(f"| `{name}` | {' | '.join(map(str, cells))} |", flush=True)

    print()
    _print_head("Checkpoint", "Before", "After")
    sources = {f"{name}_sample": partial(list, [f"model={name}"]) for name in SAMPLES}
    cases = (case for case in CHECKED if not case.name.startswith(_LEFT_OUT))
    sources |= {case.name: partial(work.settings, case) for case in cases}
    for name, settings in sources.items():
        records = _before_and_after(work, name, partial(_from_checkpoint, work, settings))
        before, after = map(_figures, records)
        print(
            f"| `{name}` | {before} | {'the same | |' if before == after else after} |", flush=True
        )
