"""The runtime's `predict`, which takes pictures and `.npz` files."""

from __future__ import annotations

import argparse
import zipfile
from pathlib import Path

import numpy as np

from tfzoo_runtime.chain import Arrays
from tfzoo_runtime.cli.parity import add_device
from tfzoo_runtime.errors import TfzooError, missing_library
from tfzoo_runtime.model import Model
from tfzoo_runtime.npz import read_inputs

SUMMARY = "Run a result on pictures, or on .npz files of its inputs."
_MARK = b"tfzoo-runtime predict"  # the comment of an .npz file that may be replaced
_SCALING = ("mean", "scale")


def numbers(text: str) -> list[float]:
    values = [float(part) for part in text.split(",")]
    if len(values) not in (1, 3) or not np.isfinite(values).all():
        raise ValueError(text)
    return values


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", type=Path, help="the result's folder")
    parser.add_argument("files", metavar="FILE", type=Path, nargs="+")
    add_device(parser)
    for name in _SCALING:
        told = f"the {name} in (pixel - mean) / scale, as one number or three with commas"
        parser.add_argument(f"--{name}", type=numbers, help=told)
    parser.add_argument("--out", type=Path, help="an .npz file for the outputs of one FILE")


def run(arguments: argparse.Namespace) -> int:
    out = arguments.out
    if out and (len(arguments.files) > 1 or out.suffix != ".npz"):
        raise TfzooError("--out takes the outputs of one FILE. Name an .npz file.")
    if out and out.exists() and (not _is_prediction(out) or out.samefile(arguments.files[0])):
        raise TfzooError(f"{out} would be overwritten, and is no prediction. Choose another --out.")
    if 0 in (arguments.scale or ()):
        raise TfzooError("--scale divides the pixels, so it cannot be 0.")
    model = Model(arguments.folder.expanduser(), arguments.device)
    given = vars(arguments)
    model.processing_options.update({name: given[name] for name in _SCALING if given[name]})
    for file in arguments.files:
        outputs, lines = _run_on(model, file)
        lines = lines or [f"{name}  {a.dtype}  {list(a.shape)}" for name, a in outputs.items()]
        print(f"{file}:", *lines, sep="\n  ")
    if out:
        plain = {name: a.astype(bytes) if a.dtype == object else a for name, a in outputs.items()}
        np.savez(out, **plain)  # type: ignore[arg-type]
        with zipfile.ZipFile(out, "a") as archive:
            archive.comment = _MARK
    return 0


def _is_prediction(file: Path) -> bool:
    if not zipfile.is_zipfile(file):
        return False
    with zipfile.ZipFile(file) as archive:
        return archive.comment == _MARK


def _run_on(model: Model, file: Path) -> tuple[Arrays, list[str]]:
    if file.suffix.lower() == ".npz":
        return model(read_inputs(file, [port.tensor for port in model.inputs])), []
    try:
        from tfzoo_runtime.pictures import feeding, prediction
    except ModuleNotFoundError as error:
        raise missing_library("Reading a picture", error) from error
    if feeding.is_scaling_open(model):
        raise TfzooError(
            f"Nothing tells how {feeding.picture_port(model).tensor} takes pixels. It gets "
            "(pixel - mean) / scale, so give --mean and --scale as in training: --scale 255 is "
            "0 to 1, --mean 127.5 --scale 127.5 is -1 to 1, and --scale 1 is 0 to 255."
        )
    return prediction.run_on_picture(model, file)
