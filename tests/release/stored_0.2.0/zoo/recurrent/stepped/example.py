"""Runs this result on an .npz file that has an array for each input."""

import argparse
from pathlib import Path

import tfzoo_runtime
from tfzoo_runtime.npz import read_inputs
from tfzoo_runtime.reference import Reference

FOLDER = Path(__file__).resolve().parent


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?", type=Path, help="by default the stored sample")
    parser.add_argument("--device", default='MYRIAD', help="by default %(default)s")
    arguments = parser.parse_args()

    model = tfzoo_runtime.load(FOLDER, arguments.device)
    names = [port.tensor for port in model.inputs]
    inputs = read_inputs(arguments.file, names) if arguments.file else Reference.open(FOLDER).inputs
    outputs = model(inputs)  # both are dicts of NumPy arrays, by tensor name

    for name, values in outputs.items():
        print(name, values.dtype, list(values.shape), values.ravel()[:8])


if __name__ == "__main__":
    try:
        main()
    except tfzoo_runtime.TfzooError as error:
        raise SystemExit(str(error)) from None
