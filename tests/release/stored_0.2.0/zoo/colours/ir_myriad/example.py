"""Runs this result on a picture."""

import argparse
from pathlib import Path

import tfzoo_runtime
from PIL import Image
from tfzoo_runtime.pictures.feeding import feeds_for
from tfzoo_runtime.pictures.files import read_image
from tfzoo_runtime.pictures.classes import classes_in

FOLDER = Path(__file__).resolve().parent


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?", type=Path, help="by default a grey picture")
    parser.add_argument("--device", default='MYRIAD', help="by default %(default)s")
    arguments = parser.parse_args()

    model = tfzoo_runtime.load(FOLDER, arguments.device)
    picture = read_image(arguments.file) if arguments.file else Image.new("RGB", (256, 256), "grey")
    # Black and white go to these values only where the result does not know the model's own.
    inputs = feeds_for(model, picture, usual=(0, 1))
    outputs = model(inputs)  # both are dicts of NumPy arrays, by tensor name

    for each in classes_in(model, outputs).best:
        print(f"{each.score:.3f}  {each.label}")


if __name__ == "__main__":
    try:
        main()
    except tfzoo_runtime.TfzooError as error:
        raise SystemExit(str(error)) from None
