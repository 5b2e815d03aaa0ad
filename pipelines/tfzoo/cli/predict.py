"""`tfzoo predict` runs a result on the user's files, and prints and saves what comes out."""

from pathlib import Path

from tfzoo import console
from tfzoo.cli.arguments import Parser
from tfzoo.errors import TfzooError
from tfzoo.tasks import registry as tasks


def main(argv: list[str]) -> int:
    parser = Parser("tfzoo predict", "Run a converted model on files.", _kinds_of_file())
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
        "--device", help="emulator, to run a result's compiled blobs; or an OpenVINO device"
    )
    args = parser.parse_intermixed_args(argv)

    for file in args.files:
        if not file.is_file():
            raise TfzooError(f"{file} is not a file. Check its path.")
        if args.out and args.out.exists() and args.out.samefile(file):
            raise TfzooError(f"--out would overwrite the input {file}. Choose another path.")
    try:
        _predict(args.folder, args.device, args.files, args.out)
    except OSError as error:
        raise TfzooError(f"{error}. Check the path, or choose another with --out.") from error
    return 0


def _predict(folder: Path, device: str | None, files: list[Path], out: Path | None) -> None:
    from tfzoo.cli.saving import plan_paths, save
    from tfzoo.runtime import Model

    model = Model(folder, device)
    are_arrays = all(file.suffix.lower() == ".npz" for file in files)
    task = tasks.find(None if are_arrays else model.processing or None)
    groups = task.group(files)
    saves = task.saves_unasked or out is not None
    planned = plan_paths(groups, task.suffixes, out) if saves else [{} for _ in groups]
    for group, paths in zip(groups, planned, strict=True):
        prediction = task.predict(model, group)
        for suffix, path in paths.items():
            save(prediction.renderings[suffix], path)
        for line in task.describe(prediction, paths, one_of_many=len(groups) > 1):
            console.say(line)


def _kinds_of_file() -> str:
    rows = [f"  {task.name:<11}{task.takes}\n  {'':<11}gives {task.gives}" for task in tasks.TASKS]
    return "\n".join(["FILE, by the model's task:", *rows])


def _path(text: str) -> Path:
    return Path(text).expanduser()
