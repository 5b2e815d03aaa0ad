"""Peak memory of `tfzoo evaluate` on some samples, and on ten times as many.

Run it as `python -m scripts.benchmarks.data_memory`. The data is the bundled samples', repeated.
"""

import json
import os
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import cpuinfo

from scripts.benchmarks import process
from tfzoo.paths import ZOO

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


def write(name: str, folder: str, count: int) -> None:
    """Runs in a process of its own, as a child's peak memory begins at its parent's."""
    Path(folder).mkdir()
    CASES[name].write(Path(folder), count)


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


def main() -> None:
    print(f"{cpuinfo.get_cpu_info()['brand_raw']}, {os.cpu_count()} cores\n")
    print(
        "| Data | Model | Samples | Peak, MB | Ten times the samples, MB |\n|---|---|--:|--:|--:|"
    )
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        for name, case in CASES.items():
            result, data, peaks = root / case.model, root / "data", []
            places = f"out={result}", f"cache={root / 'cache'}"
            process.tfzoo(f"model={case.model}", "benchmark.enabled=false", *places)
            for count in (case.count, 10 * case.count):
                writing = (
                    f"from {__spec__.name} import write; write({name!r}, {str(data)!r}, {count})"
                )
                process.python("-c", writing)
                peaks.append(f"{process.tfzoo('evaluate', result, data).megabytes:.0f}")
                shutil.rmtree(data)
            print(f"| {name} | `{case.model}` | {case.count} | {' | '.join(peaks)} |", flush=True)


if __name__ == "__main__":
    main()
