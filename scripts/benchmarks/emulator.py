"""The time and the work of a blob on the emulator, beside the time of its IR on the CPU."""

import json
import statistics
import time
from pathlib import Path

import tfzoo
from scripts.benchmarks import process
from scripts.benchmarks.workspace import Workspace
from tests.support.corpus import Case
from tfzoo_runtime.blob.summary import summarise
from tfzoo_runtime.emulated import open_emulator

CASES = ("od_zoo_ssd_inception_v2", "od_ssd_inception_v2_tf113_cast", "od_ssd_mobilenet_v2_tf115")
_ROUNDS = 7


def time_result(name: str, folder: str) -> None:
    """Prints the median milliseconds on the CPU and on the emulator, which take turns."""
    feeds = Case(name).inputs()
    models = [tfzoo.load(folder), tfzoo.load(folder, device="emulator")]
    times: list[list[float]] = [[], []]
    for _ in range(_ROUNDS + 1):
        for model, taken in zip(models, times, strict=True):
            start = time.perf_counter()
            model(feeds)
            taken.append(time.perf_counter() - start)
    print(json.dumps([1000 * statistics.median(taken[1:]) for taken in times]))


def print_table(work: Workspace) -> None:
    print("| Checkpoint | IR on the CPU, ms | Blob emulated, ms | Ratio | GMAC | MB moved |")
    print("|---" + "|--:" * 5 + "|")
    for name in CASES:
        out: Path = work.folder("ir_myriad", name, "result")
        places = f"out={out}", f"cache={work.folder('cache')}"
        process.tfzoo(*work.settings(Case(name)), "target=ir_myriad", *places)
        on_cpu, emulated = json.loads(process.call(time_result, name, out).last_line)
        summary = summarise(open_emulator(out / "device_0.blob"))
        print(
            f"| `{name}` | {on_cpu:.0f} | {emulated:.0f} | {emulated / on_cpu:.1f} "
            f"| {summary.macs / 1e9:.2f} | {summary.bytes_moved / 1e6:.0f} |",
            flush=True,
        )
