"""The closing words of a run: what was fixed, how close and how fast the result is, and where."""

from collections import Counter
from typing import Any

from tfzoo import console
from tfzoo.pipeline import manifest as manifests
from tfzoo.pipeline.job import Result
from tfzoo.targets import registry as targets


def show(result: Result) -> None:
    manifest = result.manifest
    console.say()
    rows = [("Fixed", _fixes(manifest["fixes"])), ("Verify", manifest["verify"]["summary"])]
    for section in targets.sections():
        if figures := manifest.get(section.key):
            rows.append((section.title, figures["summary"]))
    if benchmark := manifest["benchmark"]:
        mark = " (measured beside other jobs)" if benchmark["beside_other_jobs"] else ""
        rows.append(("Speed", benchmark["summary"] + mark))
    rows += [("Note", note) for note in manifest["notes"]]
    size = console.size(sum(file["bytes"] for file in manifest["files"]))
    rows.append(("Result", f"{result.folder} ({size})"))
    console.table(rows)


def failure(result: Result) -> str:
    """The error, and what became of the folder."""
    message = result.manifest["error"]
    if manifests.read(result.folder / manifests.FAILED) == result.manifest:
        return f"{message}\nThe earlier result is kept. See {result.folder / manifests.FAILED}"
    if manifests.read(result.folder / manifests.MANIFEST) == result.manifest:
        return f"{message}\nSee {result.folder / manifests.MANIFEST}"
    return message


def _fixes(fixes: list[dict[str, Any]]) -> str:
    counts: Counter[str] = Counter()
    for fix in fixes:
        counts[fix["name"]] += len(fix["nodes"])
    names = [f"{name} ({count})" if count else name for name, count in counts.items()]
    return ", ".join(names) or "nothing needed fixing"
