"""`tfzoo pull` lists a zoo, or fetches one result from it."""

import sys
from contextlib import redirect_stdout
from typing import TYPE_CHECKING

from tfzoo.cli.arguments import Parser
from tfzoo.display import console
from tfzoo.records.plain import Json
from tfzoo.storage.files import to_json

if TYPE_CHECKING:
    from tfzoo.zoo.fetching.offers import Offer

_DESCRIPTION = """\
Fetch a result from a zoo, which is the out= of `tfzoo rebuild`, as a path or served at a URL.

  tfzoo pull ZOO                             list its results and their versions
  tfzoo pull ZOO MODEL/TARGET --out DIR      fetch the last good one, and check every file
  tfzoo pull ZOO MODEL/TARGET@VERSION        fetch one version, or @previous"""


def parser() -> Parser:
    flags = Parser("tfzoo pull", _DESCRIPTION)
    flags.add_argument("zoo", metavar="ZOO")
    flags.add_argument("name", nargs="?", metavar="MODEL/TARGET")
    flags.add_argument("-o", "--out", metavar="DIR", help="by default outputs/MODEL/TARGET")
    flags.add_argument("--cache", metavar="DIR", help="where files wait until all are checked")
    flags.add_argument("--json", action="store_true", help="print JSON, and nothing else")
    return flags


def main(argv: list[str]) -> int:
    flags = parser()
    arguments = flags.parse_keys_as_flags(argv, "out", "cache")
    if arguments.out and not arguments.name:
        flags.error("--out needs the MODEL/TARGET to fetch")

    from tfzoo.storage.cache import Cache
    from tfzoo.zoo.fetching import offers, pull
    from tfzoo.zoo.fetching.place import ZooLocation

    place = ZooLocation(arguments.zoo)
    with redirect_stdout(sys.stderr):  # progress and retries
        index = place.index()
        if arguments.name:
            offer = offers.find(index, arguments.name)
            result, remarks = pull.fetch(place, index, offer, arguments.out, Cache(arguments.cache))
    if not arguments.name:
        _list(offers.offers(index), arguments.json)
        return 0
    if arguments.json:
        console.say(to_json(_as_json(offer) | {"folder": result.folder}).rstrip())
    else:
        size = console.size(result.record.size)
        rows = [("Pulled", offer.pinned_name), ("Result", f"{result.folder} ({size})")]
        if offer.figures.sample:
            rows.append(("Note", "This is a bundled sample, of no use for real predictions."))
        console.table(rows + [("Doubt", str(doubt)) for doubt in result.record.doubts])
    for remark in remarks:
        console.warn(remark)
    return 0


def _list(offered: list["Offer"], as_json: bool) -> None:
    if as_json:
        console.say(to_json([_as_json(offer) for offer in offered]).rstrip())
    elif offered:
        console.table([("result", "version", "date", "size", "accuracy", ""), *map(_row, offered)])
    else:
        console.say("The zoo has no good result yet. Its report.html says what failed.")


def _row(offer: "Offer") -> tuple[str, ...]:
    figures = offer.figures
    remarks = {
        "earlier version": not offer.current,
        "its last rebuild failed": offer.current and offer.failing,
        "sample": figures.sample,
        f"{len(figures.doubts)} doubt{'s' * (len(figures.doubts) > 1)}": figures.doubts,
    }
    return (
        offer.name,
        offer.version,
        figures.created[:10],
        console.size(figures.bytes),
        figures.accuracy.brief if figures.accuracy else "-",
        ", ".join(text for text, holds in remarks.items() if holds),
    )


def _as_json(offer: "Offer") -> Json:
    figures = offer.figures.model_dump(
        include={"created", "sample", "bytes", "accuracy", "doubts", "source"}
    )
    state = {"current": offer.current, "failing": offer.failing}
    return {"name": offer.name, "version": offer.version, **state, **figures}
