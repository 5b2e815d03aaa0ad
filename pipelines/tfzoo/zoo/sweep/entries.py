"""A sweep's jobs, each with a folder of its own."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from tfzoo.compose.composer import Composer
from tfzoo.compose.overrides import GROUPS, key_of, value_of
from tfzoo.compose.own_targets import name_ending
from tfzoo.pipeline.job import Job, name_of, plan
from tfzoo.records.manifest import Failure, Manifest
from tfzoo.records.plain import Json
from tfzoo.storage.cache import fingerprint
from tfzoo.storage.files import as_json
from tfzoo.targets import registry as targets
from tfzoo_runtime.errors import TfzooError

_LONGEST_VARIANT = 100  # characters of a folder's name


@dataclass
class SweepEntry:
    """One job of a sweep, with its outcome once it has run."""

    model: str
    target: str  # with the values of any other swept keys
    job: Job | None  # None where the config does not compose
    manifest: Manifest

    @property
    def ok(self) -> bool:
        return self.manifest.ok


def plan_entries(
    composer: Composer, words: Sequence[str], wanted: Callable[[Sequence[str]], bool] | None = None
) -> list[SweepEntry]:
    """Returns an entry for each distinct job, named so that no two share a folder.

    `wanted` is given a job's words, and tells whether to take it.
    """
    jobs = list(dict.fromkeys(map(tuple, filter(wanted, composer.expand(words)))))
    words_by_key = zip(*jobs, strict=True)
    swept = {key_of(column[0]) for column in words_by_key if len(set(column)) > 1}
    entries = [_entry(composer, job, swept) for job in jobs]

    def place(entry: SweepEntry) -> str:  # some file systems ignore case
        return str(entry.job.out if entry.job else Path(entry.model, entry.target)).lower()

    shared = Counter(map(place, entries))
    return [
        _entry(composer, job, swept, unique=True) if shared[place(entry)] > 1 else entry
        for job, entry in zip(jobs, entries, strict=True)
    ]


def _entry(
    composer: Composer, words: Sequence[str], swept: set[str], unique: bool = False
) -> SweepEntry:
    values = {key_of(word): value_of(word) for word in words}
    variant = _variant(values, swept, unique)
    known: Json = values  # tells the paths in an error
    try:
        composed = composer.compose(words)
        known = as_json(asdict(composed.config))
        job = plan(composed, variant)
    except TfzooError as error:
        model = values.get("model") or name_of(values.get("checkpoint", "/"))
        target = values.get("target", targets.DEFAULT)
        manifest = Manifest(model, target, config=known, failure=Failure(str(error)))
        return SweepEntry(model, target + variant, None, manifest)
    name = job.target + composed.variant + variant
    return SweepEntry(job.model, name, job, Manifest(job.model, job.target))


def _variant(values: dict[str, str], swept: set[str], unique: bool) -> str:
    """Returns the end of an entry's name, such as `-shaves-4`. If `unique`, it ends in a hash."""
    chosen = [(key, value) for key, value in values.items() if key in swept]
    variant = ""
    for key, value in chosen:
        if key == "checkpoint":  # without a model file, it names the model instead
            variant += f"-{name_of(value)}" if "model" in values else ""
        elif key not in (*GROUPS, "out"):
            variant += name_ending(key, value)
    if unique or len(variant) > _LONGEST_VARIANT:
        return f"{variant[:_LONGEST_VARIANT]}-{fingerprint(chosen)[:8]}"
    return variant
