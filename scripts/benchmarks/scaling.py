"""How the time and memory of a conversion grow with a checkpoint's nodes, and with its weights."""

import tempfile
from pathlib import Path

from scripts.benchmarks import process
from scripts.benchmarks.workspace import Workspace

# Layers and channels. The first stands for start-up.
_TINY = (1, 8)
_SIZES = {"nodes": ((100, 8), (1000, 8)), "weights": ((4, 600), (4, 1897))}
_TARGETS = (["target=frozen_pb"], ["target=ir_myriad", "target.compile=false"])


def write_checkpoint(layers: str, channels: str, prefix: str) -> None:
    """A training graph of residual convolutions with batch norm."""
    from scripts.samples.tf1 import batch_norm, kernel, legacy_graph, save, v1

    width = int(channels)
    with legacy_graph(), v1.Session() as session:
        x = v1.placeholder("float32", [1, 4, 4, width], "image")
        for index in range(int(layers)):
            weights = kernel(f"kernel_{index}", [3, 3, width, width], gain=0.01)
            branch = batch_norm(v1.nn.conv2d(x, weights, 1, "SAME"), f"norm_{index}", training=True)
            x += v1.nn.relu(branch)
        v1.train.GradientDescentOptimizer(0.1).minimize(v1.reduce_mean(v1.identity(x, "output")))
        session.run(v1.global_variables_initializer())
        save(session, Path(prefix))


def write_rates(count: str, prefix: str) -> None:
    """Writes a training graph in which each layer's dropout rate is a placeholder."""
    from scripts.samples.tf1 import kernel, legacy_graph, save, v1

    with legacy_graph(), v1.Session() as session:
        x = v1.placeholder("float32", [None, 8], "x")
        for index in range(int(count)):
            rate = v1.placeholder("float32", [], f"rate_{index}")
            x = v1.nn.dropout(x @ kernel(f"kernel_{index}", [8, 8]), rate=rate)
        v1.train.GradientDescentOptimizer(0.1).minimize(v1.reduce_mean(x))
        session.run(v1.global_variables_initializer())
        save(session, Path(prefix))


def _inspect(rates: int, work: Workspace) -> process.Run:
    prefix = work.folder("scaling", f"{rates}_rates") / "model"
    if not prefix.with_name("checkpoint").exists():
        process.call(write_rates, rates, prefix)
    return process.tfzoo("inspect", str(prefix))


def _convert(size: tuple[int, int], target: list[str], work: Workspace) -> process.Run:
    prefix = work.folder("scaling", "{}x{}".format(*size)) / "model"
    if not prefix.with_name("checkpoint").exists():
        process.call(write_checkpoint, *size, prefix)
    with tempfile.TemporaryDirectory(dir=work.root) as scratch:
        settings = ["model.outputs=[output]", "model.batch_norm=moving", *target]
        settings += ["verify.enabled=false", "benchmark.enabled=false"]
        places = f"checkpoint={prefix}", f"out={scratch}/out", f"cache={scratch}/cache"
        return process.tfzoo(*settings, *places)


def print_table(work: Workspace) -> None:
    print("| Ten times the | Target | Seconds | Ratio | Net | Peak MB | Ratio | Net |")
    print("|---|---" + "|--:" * 6 + "|")
    for target in _TARGETS:
        tiny = _convert(_TINY, target, work)
        for what, sizes in _SIZES.items():
            runs = [tiny, *(_convert(size, target, work) for size in sizes)]
            _print_row(what, target[0].removeprefix("target="), runs)
    _print_row("rate placeholders", "inspect", [_inspect(rates, work) for rates in (1, 15, 150)])


def _print_row(what: str, name: str, runs: list[process.Run]) -> None:
    cells = _growth([run.seconds for run in runs], 2) + _growth([run.megabytes for run in runs], 0)
    print(f"| {what} | `{name}` |", " | ".join(cells), "|", flush=True)


def _growth(figures: list[float], digits: int) -> list[str]:
    """The net ratio leaves out what a checkpoint of one layer takes."""
    start, small, large = figures
    net = f"{(large - start) / (small - start):.1f}" if small > start else ""
    return [f"{small:.{digits}f} to {large:.{digits}f}", f"{large / small:.1f}", net]
