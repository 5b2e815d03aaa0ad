"""Which models and targets a rebuild covers, and where it works."""

from fnmatch import fnmatchcase
from pathlib import Path

from tfzoo import console
from tfzoo.cache import Cache
from tfzoo.compose import catalogue
from tfzoo.compose.composer import Composer
from tfzoo.compose.overrides import key_of, quoted, value_of
from tfzoo.errors import TfzooError, did_you_mean
from tfzoo.storage import real_path


def sweep_words(composer: Composer, words: list[str]) -> list[str]:
    """Returns the overrides of the sweep that a rebuild's words ask for.

    A bare word selects models. `model=` and `target=` take patterns, and Hydra's sweeps.
    """
    settings = [word for word in words if "=" in word]
    bare = [name for word in words if "=" not in word for name in word.split(",")]
    listed = catalogue.models(composer)
    # A broken file may be either, and must not drop out of the report unseen.
    samples = [each.name for each in listed if each.kind in ("sample", "broken")]
    usable = [each.name for each in listed if each.kind != "no source"]

    patterns = bare + _given(composer, settings, "model")
    if not patterns and (left_out := [each.name for each in listed if each.name not in usable]):
        console.say(f"Left out, as they have neither a source nor a sample: {', '.join(left_out)}")
    models = [
        name
        for pattern in patterns or ["*"]
        for name in (samples if pattern == "samples" else _matching_models(pattern, usable, listed))
    ]
    known = composer.options("target")
    targets = [
        name
        for pattern in _given(composer, settings, "target") or catalogue.general_targets(composer)
        for name in _matches(pattern, known, "target")
    ]
    others = [word for word in settings if key_of(word) not in ("model", "target")]
    return [_sweep_over("model", models), _sweep_over("target", targets), *others]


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


def _matching_models(pattern: str, usable: list[str], listed: list[catalogue.Listed]) -> list[str]:
    """Returns the pattern's models. One with no source is taken only by its full name."""
    named = any(each.name == pattern for each in listed)
    return [pattern] if named else _matches(pattern, usable, "model")


def _matches(pattern: str, known: list[str], group: str) -> list[str]:
    names = [name for name in known if name == pattern or fnmatchcase(name, pattern)]
    if not names:
        hint = did_you_mean(pattern, known)
        raise TfzooError(f"No {group} matches '{pattern}'.{hint} See `tfzoo list`.")
    return names
