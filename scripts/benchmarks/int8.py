"""The size, latency and accuracy of INT8 beside float32's, on two models with real weights."""

import io
from contextlib import redirect_stdout
from pathlib import Path

import numpy as np
import skimage.data
from PIL import Image, ImageOps

import tfzoo
from scripts.benchmarks.workspace import Workspace
from tests.support.corpus import SHARED, Case

TARGETS = ("ir", "onnx", "tflite")
CLASSIFIER, DETECTOR = "mnist_cnn_plain", "od_ssdlite_pedestrian_frozen"
_PHOTOGRAPHS = ("astronaut", "camera", "chelsea", "coffee", "rocket")


def write_digits(folder: Path) -> Path:
    """Writes the 500 labelled MNIST digits as the classifier takes them."""
    with np.load(SHARED / "data" / "mnist_500.npz") as digits:
        rows = digits["images"].reshape(-1, 784) / np.float32(255)
        np.savez(folder / "digits.npz", **{"inputs/X:0": rows, "labels": digits["labels"]})
    return folder / "digits.npz"


def write_photographs(folder: Path) -> Path:
    """Writes eight views of each of scikit-image's photographs. Two of them show a person."""
    (folder := folder / "photographs").mkdir(exist_ok=True)
    for name in _PHOTOGRAPHS:
        whole = Image.fromarray(getattr(skimage.data, name)()).convert("RGB")
        for border in (0, 10, 25, 40):
            view = ImageOps.crop(whole, border).resize((300, 300))
            view.save(folder / f"{name}_{border}.png")
            ImageOps.mirror(view).save(folder / f"{name}_{border}_mirrored.png")
    return folder


def print_table(work: Workspace, classifier: list[str] | None, pictures: Path | None) -> None:
    """Given a classifier and its pictures, it compares quantisers on those instead."""
    if classifier and pictures:
        from scripts.benchmarks import quantisers

        quantisers.print_table(work, classifier, pictures)
        return
    print("| Model | Target | Size | float32, ms | INT8, ms | Metric | float32 | INT8 | In float |")
    print("|---|---|--:|--:|--:|---|--:|--:|--:|")
    for name, write_data in ((CLASSIFIER, write_digits), (DETECTOR, write_photographs)):
        data = f"model.data={write_data(work.folder('data'))}"
        for target in TARGETS:
            settings = *work.settings(Case(name)), data, "target.precision=int8"
            places = {"out": work.folder("int8", name, target), "cache": work.folder("cache")}
            with redirect_stdout(io.StringIO()):
                section = tfzoo.convert(*settings, target=target, **places).manifest["quantisation"]
            check = section["checks"][0]
            cells = [
                f"{section['size_share']:.0%}",
                *(f"{section[precision]['median_ms']:.3g}" for precision in ("float32", "int8")),
                check["metric"],
                *(f"{check[precision]:.4g}" for precision in ("float32", "int8")),
                f"{len(section['float_layers'])} of {section['layers']}",
            ]
            print(f"| `{name}` | `{target}` |", " | ".join(cells), "|", flush=True)
