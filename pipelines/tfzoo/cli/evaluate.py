"""`tfzoo evaluate` scores a stored result on real samples."""

from pathlib import Path

from tfzoo.cli import options
from tfzoo.cli.arguments import Parser
from tfzoo.display import console
from tfzoo.records.accuracy import Accuracy
from tfzoo.records.manifest import MANIFEST, Manifest
from tfzoo.storage.files import to_json
from tfzoo_runtime.errors import TfzooError, listing

_EPILOG = f"""\
DATA is a folder of images or recordings, class folders, a stacked .npz file, TFRecords,
COCO's JSON, Pascal VOC's XML, OpenSeq2Seq's CSV or KITTI's folders.

{options.HELP}"""
_HEADLINE = ("metric", "samples", "source", "result")
_FLAGS = ("folder", "data", "device", "source", "page", "limit", "root", "split", "exif", "cache")


def main(argv: list[str]) -> int:
    parser = Parser("tfzoo evaluate", "Measure a result's accuracy, beside its source's.", _EPILOG)
    parser.add_argument("folder", type=options.path, metavar="DIR", help="a result's folder")
    parser.add_argument("data", metavar="DATA", help="the samples, with or without labels")
    parser.add_argument("words", nargs="*", metavar="KEY=VALUE")
    parser.add_argument("--limit", type=int, metavar="N", help="take N samples, evenly spread")
    parser.add_argument("--root", metavar="DIR", help="the folder of the files that labels name")
    parser.add_argument("--split", metavar="FILE", help="a list of the samples to take")
    parser.add_argument(
        "--exif", choices=("apply", "ignore"), help="whether EXIF tags turn the pictures"
    )
    parser.add_argument("--page", metavar="FILE", help="write the samples that differ most as HTML")
    parser.add_argument("--no-source", action="store_true", help="score only the result")
    parser.add_argument(
        "--max-drop", type=float, metavar="X", help="fail past it; by default the job's limit"
    )
    parser.add_argument("--cache", metavar="DIR", help="the cache that holds the source")
    options.add_shared_flags(parser)
    args = parser.parse_keys_as_flags(argv, "cache")
    if args.no_source and args.max_drop is not None:
        parser.error("--max-drop compares with the source, so leave out --no-source")
    strays, settings = options.split(args.words)
    if strays:
        parser.error(f"DATA is one path, so {strays[0]} is too many. Put a pattern in quotes")
    for name in settings.keys() & _FLAGS:
        parser.error(f"{name}= is no processing option")

    from tfzoo.api.evaluation import evaluate

    accuracy = evaluate(
        args.folder,
        {"path": args.data} | {key: vars(args)[key] for key in ("root", "split", "limit", "exif")},
        device=args.device,
        source=not args.no_source,
        page=args.page,
        cache=args.cache,
        **settings,
    )
    if args.json:
        whole = accuracy.to_json()
        headline = {key: whole[key] for key in _HEADLINE if key in whole}
        console.say(to_json(headline | {"accuracy": whole}).rstrip())
    else:
        _show(accuracy, args.page)
    limit = _limit_of_the_job(args.folder) if args.max_drop is None else args.max_drop
    if accuracy.labelled and accuracy.source is None and not args.no_source:
        absent = "The source is not in the cache, so nothing was compared with it."
        if limit is not None:
            raise TfzooError(
                f"{absent} The limit of {limit:g} on the drop needs it. Convert the model again "
                "on this machine, or score the result alone with --no-source."
            )
        console.warn(absent)
    if excess := accuracy.excess(limit):
        raise TfzooError(f"{excess} --max-drop sets the limit.")
    return 0


def _limit_of_the_job(folder: Path) -> float | None:
    manifest = Manifest.read(folder / MANIFEST)
    return manifest.config.get("benchmark", {}).get("max_drop") if manifest else None


def _show(accuracy: Accuracy, page: str | None) -> None:
    rows = [("Accuracy", accuracy.summary)]
    if accuracy.differ_most:
        where = f"see {page}" if page else "--page FILE.html shows them"
        rows.append(("Differ most", f"{listing(accuracy.differ_most[:3])}; {where}"))
    rows += [("Note", note) for note in accuracy.notes]
    console.table(rows + [("Doubt", str(doubt)) for doubt in accuracy.doubts])
