"""`tfzoo predict` runs a result on the user's files, and prints and saves what comes out."""

from pathlib import Path
from typing import TYPE_CHECKING

from tfzoo.cli import options
from tfzoo.cli.arguments import Parser
from tfzoo.display import console
from tfzoo.records.plain import Json
from tfzoo.storage.files import to_json
from tfzoo.tasks import registry as tasks
from tfzoo_runtime.errors import TfzooError

if TYPE_CHECKING:
    from tfzoo.api.prediction import Predictor


def main(argv: list[str]) -> int:
    parser = Parser("tfzoo predict", "Run a converted model on files.", _epilog())
    parser.add_argument("folder", type=options.path, metavar="DIR", help="a result, or a .blob")
    parser.add_argument("words", nargs="+", metavar="FILE | FOLDER | KEY=VALUE")
    parser.add_argument(
        "-o",
        "--out",
        type=options.path,
        metavar="PATH",
        help="a file or folder to write to, or one .json file for all; by default "
        "NAME.predicted.* in the working directory",
    )
    parser.add_argument("--min-score", type=float, help="leave out what scores less")
    options.add_shared_flags(parser)
    args = parser.parse_intermixed_args(argv)
    paths, settings = options.split(args.words)
    if not paths:
        parser.error("There is no file to run the model on")
    if args.min_score is not None:
        settings["min_score"] = args.min_score

    from tfzoo.api.prediction import Predictor

    try:
        task, strict = settings.pop("task", None), settings.pop("strict", True)
        predictor = Predictor(args.folder, paths, args.device, task, settings, strict)
        return _predict(predictor, args.folder, args.out, args.json)
    except OSError as error:
        raise TfzooError(f"{error}. Check the path, or choose another with --out.") from error


def _predict(predictor: "Predictor", result: Path, out: Path | None, prints_json: bool) -> int:
    """Returns the exit code. An unreadable file is named, and the others are still run."""
    from tfzoo.cli.saving import plan_paths, refuse_to_overwrite, save

    task, groups = predictor.task, predictor.groups
    json_file = out if out and out.suffix.lower() == ".json" and not out.is_dir() else None
    planned: list[dict[str, Path]] = [{} for _ in groups]
    if not json_file and (task.saves_unasked or out):
        planned = plan_paths(list(map(predictor.name_of, groups)), task.suffixes, out)
    written = [json_file] if json_file else [path for paths in planned for path in paths.values()]
    refuse_to_overwrite(written, [file for files in groups for file in files], result)

    entries: list[Json] = []
    unread = 0
    # Without JSON, the lines of each file show the progress.
    shown = console.progress(groups, "predicting") if prints_json or json_file else groups
    for files, paths in zip(shown, planned, strict=True):
        try:
            item = predictor.read(files)
        except TfzooError as error:
            console.complain(str(error))
            unread += 1
            continue
        prediction = predictor.predict(files, item)
        save({path: prediction.renderings[suffix] for suffix, path in paths.items()})
        if prints_json or json_file:
            value = task.to_json(prediction.value)
            entries.append({"file": files[0], "prediction": value, "saved": [*paths.values()]})
        else:
            for line in task.describe(prediction, paths, one_of_many=len(groups) > 1):
                console.say(line)
    if json_file and entries:
        save({json_file: to_json(entries)})
    if prints_json:
        console.say(to_json(entries).rstrip())
    elif entries:
        console.say(f"Wrote {json_file}")
    for remark in predictor.remarks():
        console.warn(remark)
    return 1 if unread else 0


def _epilog() -> str:
    rows = [f"  {task.name:<16}{task.takes}\n  {'':<16}gives {task.gives}" for task in tasks.TASKS]
    return "\n".join(["FILE, by the model's task:", *rows, "", options.HELP])
