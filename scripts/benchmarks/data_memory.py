"""Peak memory of `tfzoo evaluate` on some samples, and on ten times as many.

The data is the bundled samples', repeated.
"""

import json
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from scripts.benchmarks import process
from scripts.benchmarks.workspace import Workspace
from tfzoo.storage.paths import ZOO

_SCENES = 8  # in the detectors' data


def write_voc(folder: Path, count: int) -> None:
    for number in range(count):
        for suffix in (".jpg", ".xml"):
            original = ZOO / "ssd" / "data" / f"{number % _SCENES}{suffix}"
            shutil.copyfile(original, folder / f"{number}{suffix}")


def write_coco(folder: Path, count: int) -> None:
    shutil.copytree(ZOO / "mask_rcnn" / "data", folder, dirs_exist_ok=True)
    file = folder / "instances.json"
    content = json.loads(file.read_text())
    images = [content["images"][number % _SCENES] for number in range(count)]
    content["annotations"] = [
        annotation | {"image_id": number}
        for number, image in enumerate(images)
        for annotation in content["annotations"]
        if annotation["image_id"] == image["id"]
    ]
    content["images"] = [image | {"id": number} for number, image in enumerate(images)]
    file.write_text(json.dumps(content))


def write_stack(folder: Path, count: int) -> None:
    import numpy as np
    from PIL import Image

    pictures = [np.asarray(Image.open(file)) for file in sorted(ZOO.glob("ssd/data/*.jpg"))]
    stack = np.stack([pictures[number % _SCENES] for number in range(count)])
    np.savez(folder / "stack.npz", image_tensor=stack)


def write_recordings(folder: Path, count: int) -> None:
    shutil.copytree(ZOO / "openseq2seq" / "data", folder, dirs_exist_ok=True)
    file = folder / "transcripts.csv"
    header, *rows = file.read_text().splitlines()
    file.write_text("\n".join([header, *(rows[number % len(rows)] for number in range(count))]))


def write(name: str, folder: str, count: str) -> None:
    """Runs in a process of its own, as a child's peak memory begins at its parent's."""
    Path(folder).mkdir()
    CASES[name].write(Path(folder), int(count))


class Case(NamedTuple):
    model: str
    write: Callable[[Path, int], None]
    count: int


CASES = {
    "Pascal VOC": Case("ssd", write_voc, 200),
    "COCO JSON": Case("ssd", write_coco, 200),
    "`.npz`": Case("ssd", write_stack, 200),
    "CSV": Case("openseq2seq", write_recordings, 200),
}


def print_table(work: Workspace) -> None:
    print("| Data | Model | Samples | Peak, MB | Ten times the samples, MB |")
    print("|---|---|--:|--:|--:|")
    root = work.folder("data_memory")
    for name, case in CASES.items():
        result, data, peaks = root / case.model, root / "data", []
        places = f"out={result}", f"cache={root / 'cache'}"
        process.tfzoo(f"model={case.model}", "benchmark.enabled=false", *places)
        for count in (case.count, 10 * case.count):
            shutil.rmtree(data, ignore_errors=True)
            process.call(write, name, data, count)
            peaks.append(f"{process.tfzoo('evaluate', result, data).megabytes:.0f}")
        print(f"| {name} | `{case.model}` | {case.count} | {' | '.join(peaks)} |", flush=True)
