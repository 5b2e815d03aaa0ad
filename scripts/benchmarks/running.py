"""Latency of Hugging Face's models as tfzoo and as the bare converters write them.

Both files run in the bare runtime, in float32, on one picture or on one sentence.
"""

import tempfile
from pathlib import Path

import numpy as np

from scripts.benchmarks import latency, peers, speed
from scripts.benchmarks.workspace import Workspace
from tfzoo_runtime.model import Description

_PICTURE, _SENTENCE = (1, 3, 224, 224), (1, 128)
_PEERS = {"onnx": "tf2onnx", "ir": "`ovc`"}
_ROUND_SECONDS = 0.6
_BEYOND_THE_PEER = (("vit", "onnx"), ("distil", "onnx"))  # tf2onnx leaves GELU's Erfc unconverted


def _feeds(result: Path) -> peers.Arrays:
    random, feeds = np.random.default_rng(0), {}
    for port in Description(result).inputs:
        if "float" in port.dtype:
            values = random.standard_normal(_PICTURE)
        elif "mask" in port.tensor:
            values = np.ones(_SENTENCE)
        else:
            values = random.integers(1000, 2000, _SENTENCE)
        feeds[port.placeholder] = values.astype(port.dtype)
    return feeds


def _load(target: str, folder: Path) -> peers.Runner:
    """The runner takes the inputs by their names without a port, and gives the first output."""
    if target == "onnx":
        session = peers.onnx_session(folder)
        names = [port.name for port in session.get_inputs()]
        return lambda feeds: {
            "first": session.run(None, {name: feeds[name.removesuffix(":0")] for name in names})[0]
        }
    compiled = peers.compiled_ir(folder)
    names = [{name.removesuffix(":0") for name in port.names} for port in compiled.inputs]
    return lambda feeds: {"first": compiled([feeds[min(each & {*feeds})] for each in names])[0]}


def _milliseconds(source: Path, target: str, folder: str) -> list[float]:
    """Returns the bare converter's and tfzoo's, once their files have given the same output."""
    job = f"checkpoint={source}", f"target={target}"
    speed.ours(*job, "verify.enabled=false", "benchmark.enabled=false")(folder)
    speed.usual(target, source)(folder)
    folders = Path(folder), Path(folder, "out")
    feeds = _feeds(folders[1])
    models = {str(each): (_load(target, each), feeds) for each in folders}
    theirs, ours = (model(feeds)["first"] for model, _ in models.values())
    np.testing.assert_allclose(ours, theirs, atol=1e-3 * np.abs(theirs).max())
    return list(latency.medians(models, _ROUND_SECONDS).values())


def print_table(work: Workspace, models: Path | None) -> None:
    print("| Model | Target | tfzoo, ms | Peer | Its ms | Ratio |\n|---|---|--:|---|--:|--:|")
    for name, source in speed.saved_models(models).items():
        for target, peer in _PEERS.items():
            if (name, target) in _BEYOND_THE_PEER:
                continue
            with tempfile.TemporaryDirectory(dir=work.folder("running")) as folder:
                theirs, ours = _milliseconds(source, target, folder)
            cells = f"`{target}` | {ours:.3g} | {peer} | {theirs:.3g} | {theirs / ours:.2f}"
            print(f"| {speed.TITLES[name]} | {cells} |", flush=True)
