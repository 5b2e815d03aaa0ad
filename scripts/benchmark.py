"""Runs tfzoo and its peers side by side on the corpus, and prints Markdown tables."""

import argparse
import os
import sys
from collections.abc import Callable
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))  # for `scripts` and `tests`

import cpuinfo

from scripts.benchmarks import (
    call_cost,
    correctness,
    data_memory,
    deepspeech2,
    emulator,
    int8,
    latency,
    portable,
    recurrent,
    scaling,
    speed,
)
from scripts.benchmarks.workspace import CHECKED, Workspace
from tests.support.corpus import CORPUS

# Those of memory are first: a child's peak memory starts at this process's, which the others raise.
TABLES = (
    "scaling",
    "data",
    "deepspeech2",
    "recurrent",
    "speed",
    "latency",
    "call",
    "emulator",
    "onnx",
    "portable",
    "int8",
    "correctness",
)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--tables", nargs="+", choices=TABLES, default=TABLES[:-1], help="all but correctness"
    )
    parser.add_argument(
        "--tools",
        nargs="+",
        choices=correctness.TOOLS,
        default=list(correctness.TOOLS),
        help="the columns of the correctness table",
    )
    parser.add_argument(
        "--work",
        type=Path,
        default=Path("outputs/benchmark"),
        help="keeps the peers' models and all verdicts for the next run (%(default)s)",
    )
    arguments = parser.parse_args()
    needs_no_corpus = {"scaling", "data", "deepspeech2", "recurrent", "call"}
    if not CHECKED and set(arguments.tables) - needs_no_corpus:
        parser.error(f"{CORPUS} is absent. Set TFZOO_SHARED to the folder that holds corpus/.")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    work = Workspace(arguments.work.resolve())
    printers: dict[str, Callable[[], None]] = {
        "scaling": lambda: scaling.print_table(work),
        "data": lambda: data_memory.print_table(work),
        "deepspeech2": lambda: deepspeech2.print_table(work),
        "recurrent": lambda: recurrent.print_table(work),
        "speed": lambda: speed.print_table(work),
        "latency": lambda: latency.print_table((c.name, latency.measure(c, work)) for c in CHECKED),
        "call": call_cost.print_table,
        "emulator": lambda: emulator.print_table(work),
        "onnx": lambda: portable.print_conversion_table(work),
        "portable": lambda: portable.print_latency_table(work),
        "int8": lambda: int8.print_table(work),
        "correctness": lambda: correctness.print_table(work, arguments.tools),
    }
    print(f"{cpuinfo.get_cpu_info()['brand_raw']}, {os.cpu_count()} cores")
    for table in sorted(arguments.tables, key=TABLES.index):
        print(f"\n## {table.capitalize()}\n", flush=True)
        printers[table]()


if __name__ == "__main__":
    main()
