"""tfzoo's INT8 beside each library's default quantiser, on one classifier and its pictures.

Both calibrate on the same pictures. Agreement is measured on others, which neither has seen.
"""

import io
import random
import shutil
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from unittest import mock

import numpy as np

import tfzoo
from scripts.benchmarks.workspace import Workspace
from tfzoo.targets.int8 import conversion, split
from tfzoo.targets.int8.evaluator import Evaluator
from tfzoo.targets.int8.report import size_of
from tfzoo.targets.ir.int8 import import_nncf
from tfzoo.tasks.registry import PICTURE_SUFFIXES
from tfzoo.tf import tf
from tfzoo_runtime.onnx import import_runtime
from tfzoo_runtime.ov import ov
from tfzoo_runtime.pictures import feeding
from tfzoo_runtime.pictures.files import read_image

Feeds = dict[str, np.ndarray]
Samples = Callable[[], Iterator[Feeds]]  # reading the pictures counts, as it does for tfzoo
Convert = Callable[..., Any]
_GIVEN = 200  # pictures in model.data, of which half calibrate


def with_nncf(convert: Convert, samples: Samples, folder: Path) -> Callable[[], None]:
    nncf, model = import_nncf(), ov.Core().read_model(convert("ir").folder / "model.xml")
    return lambda: ov.save_model(
        nncf.quantize(model, nncf.Dataset(list(samples()))),
        folder / "model.xml",
        compress_to_fp16=False,
    )


def with_onnx_runtime(convert: Convert, samples: Samples, folder: Path) -> Callable[[], None]:
    import_runtime()
    from onnxruntime.quantization import quantize_static

    source, remaining = convert("onnx").folder / "model.onnx", samples()
    reader = SimpleNamespace(get_next=lambda: next(remaining, None))
    return lambda: quantize_static(source, folder / "model.onnx", reader)


def with_tflite(convert: Convert, samples: Samples, folder: Path) -> Callable[[], None]:
    converter = tf.lite.TFLiteConverter.from_saved_model(str(convert("saved_model").folder))
    converter.optimizations = [tf.lite.Optimize.DEFAULT]
    converter.representative_dataset = lambda: (list(each.values()) for each in samples())
    return lambda: (folder / "model.tflite").write_bytes(converter.convert())


PEERS = {
    "ir": ("NNCF", with_nncf),
    "onnx": ("ONNX Runtime", with_onnx_runtime),
    "tflite": ("TFLite's converter", with_tflite),
}


@contextmanager
def cpu_seconds_in(owner: object, name: str) -> Iterator[list[float]]:
    """Yields a list that gets the time of each call of the function."""
    function, seconds = getattr(owner, name), []

    def timed(*arguments: Any) -> Any:
        started = time.process_time()
        try:
            return function(*arguments)
        finally:
            seconds.append(time.process_time() - started)

    with mock.patch.object(owner, name, timed):
        yield seconds


def print_table(work: Workspace, settings: Sequence[str], pictures: Path) -> None:
    files = sorted(each for each in pictures.rglob("*") if each.suffix.lower() in PICTURE_SUFFIXES)
    if len(files) <= _GIVEN:
        raise SystemExit(f"{pictures} holds {len(files)} pictures. Give more than {_GIVEN}.")
    random.Random(0).shuffle(files)
    shutil.rmtree(work.folder("quantisers"))
    given = work.folder("quantisers", "pictures")
    for number, file in enumerate(files[:_GIVEN]):
        shutil.copy(file, given / f"{number:03}{file.suffix}")

    def convert(target: str, *more: str) -> Any:
        out = work.folder("quantisers", f"{target}_{len(more)}")
        words = *settings, "model.task=classification", "benchmark.enabled=false", *more
        with redirect_stdout(io.StringIO()):
            return tfzoo.convert(*words, target=target, out=out, cache=given.with_name("cache"))

    original = tfzoo.load(convert("ir"))

    def prepared(file: Path) -> Feeds:
        return feeding.feeds_for(original, read_image(file), feeding.UNIT_RANGE)

    def samples() -> Iterator[Feeds]:
        return (prepared(files[number]) for number in split.calibrating(_GIVEN, _GIVEN))

    unseen = list(map(prepared, files[_GIVEN:]))
    expected = scores_of(original, unseen)

    def print_row(target: str, tool: str, folder: Path, *seconds: float) -> None:
        scores = scores_of(tfzoo.load(folder), unseen)
        cells = [
            f"{size_of(folder) / size_of(convert(target).folder):.1%}",
            f"{np.mean(scores.argmax(1) == expected.argmax(1)):.2%}",
            f"{(scores - expected).std(1).mean() / expected.std(1).mean():.3f}",
            *(f"{each:.1f}" for each in seconds),
        ]
        print(f"| `{target}` | {tool} |", " | ".join(cells), "|", flush=True)

    print(f"Agreement and the error are on {len(unseen)} pictures; times are CPU seconds.\n")
    print("| Target | Quantiser | Size | Same top-1 | Error | Quantising | Checking |")
    print("|---|---|--:|--:|--:|--:|--:|")
    for target, (tool, peer) in PEERS.items():
        folder = work.folder("quantisers", f"{target}_peer")
        shutil.copy(convert(target).folder / "model.json", folder)
        quantise, started = peer(convert, samples, folder), time.process_time()
        with redirect_stdout(io.StringIO()):
            quantise()
        print_row(target, tool, folder, time.process_time() - started, 0)
        with (
            cpu_seconds_in(conversion, "quantise") as step,
            cpu_seconds_in(Evaluator, "checks") as checks,
        ):
            result = convert(target, "target.precision=int8", f"model.data={given}")
        in_float = len(result.manifest["quantisation"]["float_layers"])
        name = f"tfzoo, {in_float} layers in float" if in_float else "tfzoo"
        print_row(target, name, result.folder, sum(step) - sum(checks), sum(checks))


def scores_of(model: Any, samples: list[Feeds]) -> np.ndarray:
    return np.stack([next(iter(model(each).values())).ravel() for each in samples])
