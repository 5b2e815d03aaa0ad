"""The runtime's `predict`, which takes pictures and `.npz` files."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path

import numpy as np

from tfzoo_runtime.chain import Arrays
from tfzoo_runtime.cli.parity import add_device
from tfzoo_runtime.errors import TfzooError, missing_library
from tfzoo_runtime.model import Model
from tfzoo_runtime.npz import read_inputs

SUMMARY = "Run a result on pictures, or on .npz files of its inputs."


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", type=Path, help="the result's folder")
    parser.add_argument("files", metavar="FILE", type=Path, nargs="+")
    add_device(parser)
    parser.add_argument("--out", type=Path, help="a new .npz file for the outputs of one FILE")


def run(arguments: argparse.Namespace) -> int:
    out = arguments.out
    if out and (len(arguments.files) > 1 or out.suffix != ".npz" or out.exists()):
        raise TfzooError("--out takes the outputs of one FILE. Name an .npz file that is new.")
    model = Model(arguments.folder.expanduser(), arguments.device)
    for file in arguments.files:
        outputs, lines = _run_on(model, file)
        lines = lines or [f"{name}  {a.dtype}  {list(a.shape)}" for name, a in outputs.items()]
        print(f"{file}:", *lines, sep="\n  ")
    if out:
        plain = {name: a.astype(bytes) if a.dtype == object else a for name, a in outputs.items()}
        np.savez(out, **plain)  # type: ignore[arg-type]
    return 0


def _run_on(model: Model, file: Path) -> tuple[Arrays, list[str]]:
    if file.suffix.lower() == ".npz":
        return model(read_inputs(file, [port.tensor for port in model.inputs])), []
    try:
        from tfzoo_runtime.pictures import feeding, prediction
    except ModuleNotFoundError as error:
        raise missing_library("Reading a picture", error) from error
    port = feeding.picture_port(model)
    is_guess = port.dtype.startswith("float") and not feeding.known_scaling(model)
    if is_guess and model.processing != "detection":
        print(
            f"Nothing tells how {port.tensor} takes pixels, so they go from 0 to 1.",
            file=sys.stderr,
        )
    return prediction.run_on_picture(model, file)
