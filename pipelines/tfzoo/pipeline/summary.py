"""The closing words of a run: what was fixed, how close and how fast the result is, and where."""

from collections import Counter

from tfzoo.display import console
from tfzoo.pipeline.job import Result
from tfzoo.records.fix import Fix
from tfzoo.records.manifest import FAILED, MANIFEST, Manifest
from tfzoo.targets import registry as targets
from tfzoo_runtime.device_time import DeviceTime


def show(result: Result) -> None:
    """Prints the summary of a run that succeeded."""
    manifest, converted = result.record, result.record.converted
    rows = [("Fixed", _fixes(converted.fixes))]
    if converted.verify:
        rows.append(("Verify", converted.verify["summary"]))
    for section in targets.sections():
        if section.key in converted.sections:
            rows.append((section.title, converted.sections[section.key]["summary"]))
    if device := DeviceTime.among(converted.sections):
        host = manifest.benchmark.host_clause if manifest.benchmark else ""
        rows.append(("Estimate", device.summary + host))
    if manifest.accuracy:
        rows.append(("Accuracy", f"{manifest.accuracy.summary}; see {manifest.accuracy.page}"))
    if benchmark := manifest.benchmark:
        mark = " (measured beside other jobs)" if benchmark.beside_other_jobs else ""
        rows.append(("Speed", benchmark.summary + mark))
    rows += [("Proved", str(proof)) for proof in manifest.proofs]
    rows += [("Note", note) for note in manifest.notes]
    rows.append(("Result", f"{result.folder} ({console.size(manifest.size)})"))
    rows += [("Doubt", str(doubt)) for doubt in manifest.doubts]
    console.say()
    console.table(rows)


def failure(result: Result) -> str:
    """Returns a failed run's error, and says which file, if any, records it."""
    message = result.record.error or ""
    for name, pointer in ((FAILED, "The earlier result is kept. See"), (MANIFEST, "See")):
        stored = Manifest.read(result.folder / name)
        if stored and stored.to_json() == result.manifest:
            return f"{message}\n{pointer} {result.folder / name}"
    return message


def _fixes(fixes: list[Fix]) -> str:
    node_counts: Counter[str] = Counter()
    for fix in fixes:
        node_counts[fix.name] += len(fix.nodes)
    names = [f"{name} ({count})" if count else name for name, count in node_counts.items()]
    return ", ".join(names) or "nothing needed fixing"
