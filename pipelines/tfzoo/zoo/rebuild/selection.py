"""Which models and targets a rebuild covers, and where it works."""

from collections.abc import Callable, Sequence
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path

from tfzoo.compose import catalogue
from tfzoo.compose.composer import Composer
from tfzoo.compose.overrides import key_of, quoted, value_of
from tfzoo.config.zoo import ZooConfig
from tfzoo.display import console
from tfzoo.storage.cache import Cache
from tfzoo.storage.files import real_path
from tfzoo_runtime.errors import TfzooError, did_you_mean


def sweep_words(composer: Composer, words: list[str]) -> list[str]:
    """Returns the overrides of the sweep that a rebuild's words ask for.

    A bare word selects models. `model=` and `target=` take patterns, and Hydra's sweeps.
    """
    settings = [word for word in words if "=" in word]
    bare = [name for word in words if "=" not in word for name in word.split(",")]
    models = _models(composer, bare + _given(composer, settings, "model"))
    known = [*composer.options("target"), *(name for model in models for name in model.targets)]
    given = _given(composer, settings, "target")
    targets = [name for pattern in given for name in _matches(pattern, known, "target")]
    if not targets:
        general = catalogue.general_targets(composer)
        targets = [name for model in models for name in model.targets or general]
    others = [word for word in settings if key_of(word) not in ("model", "target")]
    names = [model.name for model in models]
    return [_sweep_over("model", names), _sweep_over("target", targets), *others]


def pairing(composer: Composer, words: list[str]) -> Callable[[Sequence[str]], bool]:
    """Returns a test that a job's target is one that its model is to be built for."""
    are_given = any("=" in word and key_of(word) == "target" for word in words)
    general = composer.options("target") if are_given else catalogue.general_targets(composer)

    @cache
    def targets_of(model: str) -> Sequence[str]:
        own = catalogue.describe(composer, model).targets
        return [*own, *general] if are_given else own or general

    def belongs(job: Sequence[str]) -> bool:
        values = {key_of(word): value_of(word) for word in job}
        return values["target"] in targets_of(values["model"])

    return belongs


def zoo_settings(composer: Composer, words: list[str]) -> ZooConfig:
    jobs = composer.expand([word for word in words if key_of(word).partition(".")[0] == "zoo"])
    if len(jobs) > 1:
        raise TfzooError("A rebuild has one zoo.keep and one zoo.url. Give one value for each.")
    return composer.compose(jobs[0]).config.zoo


def root_and_cache(composer: Composer, words: list[str]) -> tuple[Path, Cache]:
    """Returns the folder of all the results, and the cache that the jobs share."""
    jobs = composer.expand([word for word in words if key_of(word) in ("out", "cache")])
    if len(jobs) > 1:
        raise TfzooError("A rebuild has one out= and one cache=. Run one for each.")
    config = composer.compose(jobs[0]).config
    return real_path(config.out or "outputs"), Cache(config.cache)


def _sweep_over(group: str, names: list[str]) -> str:
    distinct = dict.fromkeys(names)
    return f"{group}=choice({','.join(map(quoted, distinct))})"


def _given(composer: Composer, settings: list[str], group: str) -> list[str]:
    """Returns the names and patterns that `model=` or `target=` was given."""
    jobs = composer.expand([word for word in settings if key_of(word) == group])
    return [value_of(word) for job in jobs for word in job]


def _models(composer: Composer, patterns: list[str]) -> list[catalogue.Listed]:
    """Returns the patterns' models. One with no source is taken only by its full name."""
    names = composer.options("model")
    if patterns and "samples" not in patterns and set(patterns) <= set(names):
        return [catalogue.describe(composer, name) for name in patterns]
    listed = {each.name: each for each in catalogue.models(composer)}
    # A broken file may be either, and must not drop out of the report unseen.
    samples = [name for name, each in listed.items() if each.kind in ("sample", "broken")]
    usable = [name for name, each in listed.items() if each.kind != "no source"]
    if not patterns and (left_out := [name for name in listed if name not in usable]):
        console.say(f"Left out, as they have neither a source nor a sample: {', '.join(left_out)}")

    def matching(pattern: str) -> list[str]:
        if pattern == "samples":
            return samples
        return [pattern] if pattern in listed else _matches(pattern, usable, "model")

    return [listed[name] for pattern in patterns or ["*"] for name in matching(pattern)]


def _matches(pattern: str, known: list[str], group: str) -> list[str]:
    names = [name for name in known if name == pattern or fnmatchcase(name, pattern)]
    if not names:
        hint = did_you_mean(pattern, known)
        raise TfzooError(f"No {group} matches '{pattern}'.{hint} See `tfzoo list`.")
    return names
