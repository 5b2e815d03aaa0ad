"""The time and memory of conversions beside the peers', with start-up and from empty caches."""

import json
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from scripts.benchmarks import peers, process
from scripts.benchmarks.workspace import CHECKED, Workspace
from tests.support.corpus import Case

SSD, AVOD = "od_zoo_ssd_inception_v2", "avod_pyramid_cars"
TITLES = {"resnet": "ResNet-50", "vit": "ViT", "distil": "DistilBERT"}  # by their folders' names
_REPEATS, _ENOUGH_SECONDS = 5, 20

Side = Callable[[str], process.Run]  # converts into this empty folder
Row = tuple[str, Side, str, Side]  # the work, tfzoo's side, the peer's name and its side


def saved_models(folder: Path | None) -> dict[str, Path]:
    """Returns the SavedModel under each subfolder whose name begins with a key of `TITLES`."""
    files = {name: sorted(folder.glob(f"{name}*/**/saved_model.pb")) for name in TITLES if folder}
    return {name: found[0].parent for name, found in files.items() if found}


def write_recurrent(folder: str) -> None:
    import keras

    x = keras.Input((100, 64), batch_size=1)
    y = keras.layers.GRU(128)(keras.layers.LSTM(128, return_sequences=True)(x))
    keras.Model(x, keras.layers.Dense(10)(y)).export(folder)


def ours(*settings: str, checkout: Path = process.ROOT) -> Side:
    def convert(folder: str) -> process.Run:
        places = f"out={folder}/out", f"cache={folder}/cache"
        return process.tfzoo(*settings, *places, checkout=checkout)

    return convert


def usual(target: str, source: Path) -> Side:
    """Returns the bare converter of a SavedModel."""
    return partial(process.call, peers.OF_SAVED_MODEL[target], source)


def optimise_and_compile(case: str, folder: str) -> None:
    """Prints the seconds that Model Optimizer and the compiler take on the usual freeze."""
    from scripts.benchmarks import model_optimizer
    from tfzoo.targets.model_optimizer import tool

    arguments = model_optimizer.arguments(Path(case), Path(folder, peers.FROZEN), Path(folder))
    start = time.perf_counter()
    tool.run(arguments)
    model_optimizer.compile_blob(Path(folder))
    print(json.dumps(time.perf_counter() - start))


def set_up_toolchains() -> None:
    from tfzoo.targets.model_optimizer import tool
    from tfzoo.targets.myriad.compiler import COMPILER

    for toolchain in (tool.TOOLCHAIN, COMPILER):
        toolchain.set_up()


def _usual_blob(case: Case, prefix: str, folder: str) -> process.Run:
    freeze = process.call(peers.freeze, case.folder, prefix, folder)
    rest = process.call(optimise_and_compile, case.folder, folder)
    seconds = freeze.seconds + json.loads(rest.last_line)
    return replace(rest, seconds=seconds, megabytes=max(freeze.megabytes, rest.megabytes))


def _saved_model_rows(work: Workspace, models: dict[str, Path]) -> Iterator[Row]:
    recurrent = work.folder("small_recurrent")
    if not (recurrent / "saved_model.pb").exists():
        process.call(write_recurrent, recurrent)
    sources = {TITLES[name]: models[name] for name in ("resnet", "distil") if name in models}
    for title, source in (sources | {"A small LSTM and GRU": recurrent}).items():
        job = f"checkpoint={source}", "target=ir", "benchmark.enabled=false", "verify.enabled=false"
        yield f"{title} to `ir`, unverified", ours(*job), "`ovc`", usual("ir", source)
    if source := models.get("resnet"):
        for target, peer in (("onnx", "tf2onnx"), ("tflite", "TFLite's converter")):
            job = f"checkpoint={source}", f"target={target}", "benchmark.enabled=false"
            yield f"ResNet-50 to `{target}`, verified", ours(*job), peer, usual(target, source)


def _myriad_rows(work: Workspace, earlier: Path | None) -> Iterator[Row]:
    cases = {case.name: case for case in CHECKED}
    if cases:
        process.call(set_up_toolchains)  # which is not to be timed
    if earlier and AVOD in cases:
        job = "model=avod", f"checkpoint={work.prefix(cases[AVOD])}", "target=ir_myriad"
        title = "AVOD to a blob, verified and timed"
        yield title, ours(*job), "The earlier release", ours(*job, checkout=earlier)
    if case := cases.get(SSD):
        yield (
            "SSD Inception v2 to a blob, verified",
            ours(*work.settings(case), "target=ir_myriad"),
            "The usual freeze, Model Optimizer and the compiler",
            partial(_usual_blob, case, work.prefix(case)),
        )


def _measured(sides: tuple[Side, Side], work: Workspace) -> list[list[process.Run]]:
    """Returns each side's runs. They alternate, and a slow side has fewer."""
    runs: list[list[process.Run]] = [[], []]
    for _ in range(_REPEATS):
        for side, done in zip(sides, runs, strict=True):
            if sum(run.seconds for run in done) < _ENOUGH_SECONDS:
                with tempfile.TemporaryDirectory(dir=work.root) as folder:
                    done.append(side(folder))
    return runs


def print_table(work: Workspace, models: Path | None, earlier: Path | None) -> None:
    """Leaves out the rows whose models are absent. Each figure is a median."""
    print("| Work | Seconds | Peak MB | Peer | Its seconds | Its peak MB | Ratio | Runs |")
    print("|---|--:|--:|---" + "|--:" * 4 + "|")
    rows = *_saved_model_rows(work, saved_models(models)), *_myriad_rows(work, earlier)
    for title, our_side, peer, their_side in rows:
        runs = _measured((our_side, their_side), work)
        seconds = [statistics.median(run.seconds for run in side) for side in runs]
        peaks = [statistics.median(run.megabytes for run in side) for side in runs]
        us, them = (f"{s:.3g} | {peak:,.0f}" for s, peak in zip(seconds, peaks, strict=True))
        ratio, counts = seconds[1] / seconds[0], f"{len(runs[0])} and {len(runs[1])}"
        print(f"| {title} | {us} | {peer} | {them} | {ratio:.2f} | {counts} |", flush=True)
