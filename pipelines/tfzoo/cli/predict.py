"""`tfzoo predict`: run a result on the user's files."""

from pathlib import Path

from tfzoo.cli.arguments import Parser
from tfzoo.errors import TfzooError
from tfzoo.runtime import Model
from tfzoo.tasks import find

_KINDS = """\
  speech model     a .wav file                     prints its transcript
  image model      an image                        writes the translated image
  detector         an image                        prints the boxes and draws them
  AVOD             any file of a KITTI frame, or   prints KITTI labels and draws them
                   IMAGE CLOUD CALIBRATION PLANE
  any model        an .npz file of its inputs      writes an .npz file of its outputs"""


def main(argv: list[str]) -> int:
    parser = Parser("tfzoo predict", "Run a converted model on files.", _KINDS)
    parser.add_argument("folder", type=_path, metavar="DIR", help="a result's folder")
    parser.add_argument("files", type=_path, nargs="+", metavar="FILE")
    parser.add_argument(
        "-o",
        "--out",
        type=_path,
        metavar="PATH",
        help="a file or folder to write to; by default NAME.predicted.* in the working directory",
    )
    parser.add_argument(
        "--device", help="emulator, to run an ir_myriad result's blobs; or a device such as MYRIAD"
    )
    args = parser.parse_intermixed_args(argv)

    for file in args.files:
        if not file.is_file():
            raise TfzooError(f"{file} is not a file. Check its path.")
        if args.out and args.out.exists() and args.out.samefile(file):
            raise TfzooError(f"--out would overwrite the input {file}. Choose another path.")
    model = Model(args.folder, device=args.device)
    raw = all(file.suffix.lower() == ".npz" for file in args.files)
    processing = find("arrays" if raw or not model.processing else model.processing)
    try:
        processing.predict(model, args.files, args.out)
    except OSError as error:
        raise TfzooError(f"{error}. Check the path, or choose another with --out.") from error
    return 0


def _path(text: str) -> Path:
    return Path(text).expanduser()
