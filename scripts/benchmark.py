"""Runs tfzoo and its peers side by side, and prints Markdown tables."""

import argparse
import compileall
import os
import sys
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))  # for `scripts` and `tests`

from scripts.benchmarks import process
from scripts.benchmarks.workspace import CHECKED, Workspace
from tests.support.corpus import CORPUS


class Table(NamedTuple):
    module: str
    options: tuple[str, ...] = ("work",)  # those that its `print_table` takes
    needs_corpus: bool = False


# Those of memory are first, and a module loads only for its own table: a child's peak memory
# starts at this process's.
TABLES = {
    "converting": Table("speed", ("work", "models", "earlier")),
    "scaling": Table("scaling"),
    "data": Table("data_memory"),
    "deepspeech2": Table("deepspeech2"),
    "start": Table("start_up", needs_corpus=True),
    "running": Table("running", ("work", "models")),
    "recurrent": Table("recurrent"),
    "rewrites": Table("rewrites"),
    "latency": Table("latency", needs_corpus=True),
    "call": Table("call_cost", ()),
    "emulator": Table("emulator", needs_corpus=True),
    "engine": Table("engine", needs_corpus=True),
    "portable": Table("portable", needs_corpus=True),
    "int8": Table("int8", ("work", "classifier", "pictures"), needs_corpus=True),
    "correctness": Table("correctness", ("work", "tools"), needs_corpus=True),
}
_PROCESSOR = "from tfzoo.pipeline.stages.benchmark import processor_name; print(processor_name())"


def _folder(path: str) -> Path:
    if not Path(path).is_dir():
        raise argparse.ArgumentTypeError(f"{path} is no folder")
    return Path(path).resolve()


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--tables", nargs="+", choices=TABLES, default=[*TABLES][:-1], help="all but correctness")
    add("--tools", nargs="+", help="some of the correctness table's columns")
    add(
        "--models",
        type=_folder,
        help="holds Hugging Face's SavedModels under resnet*/, vit*/ and distil*/",
    )
    add("--classifier", nargs="+", help="a model's settings, on which int8 compares quantisers")
    add("--pictures", type=_folder, help="over 200, for --classifier")
    add("--earlier", type=_folder, help="a checkout of an earlier release, to convert AVOD with")
    add(
        "--work",
        type=lambda path: Workspace(Path(path).resolve()),
        default="outputs/benchmark",
        help="keeps the peers' models and all verdicts for the next run (%(default)s)",
    )
    arguments = parser.parse_args()
    if bool(arguments.classifier) != bool(arguments.pictures):
        parser.error("Give both --classifier and --pictures, or neither.")
    on_corpus = set(arguments.tables) - ({"int8"} if arguments.classifier else set())
    if not CHECKED and any(TABLES[name].needs_corpus for name in on_corpus):
        parser.error(f"{CORPUS} is absent. Set TFZOO_SHARED to the folder that holds corpus/.")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    compileall.compile_dir(process.ROOT / "pipelines", quiet=1)  # as an installer does
    print(f"{process.python('-c', _PROCESSOR).last_line}, {os.cpu_count()} cores")
    for name, table in TABLES.items():
        if name in arguments.tables:
            print(f"\n## {name.capitalize()}\n", flush=True)
            module = import_module(f"scripts.benchmarks.{table.module}")
            module.print_table(*(getattr(arguments, option) for option in table.options))


if __name__ == "__main__":
    main()
