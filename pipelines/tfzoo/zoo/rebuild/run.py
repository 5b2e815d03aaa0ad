"""Runs a whole rebuild."""

from dataclasses import dataclass
from pathlib import Path

from tfzoo.compose.composer import Composer
from tfzoo.zoo.rebuild import index, selection
from tfzoo.zoo.rebuild.records import Index
from tfzoo.zoo.sweep.entries import SweepEntry, plan_entries
from tfzoo.zoo.sweep.run import run_entries


@dataclass(frozen=True)
class Rebuild:
    """A finished rebuild."""

    entries: list[SweepEntry]
    index: Index
    root: Path


def rebuild(composer: Composer, words: list[str]) -> Rebuild:
    """Builds the models and targets that the words select, and compares with the last rebuild."""
    overrides = selection.sweep_words(composer, words)
    root, cache = selection.root_and_cache(composer, overrides)
    zoo = selection.zoo_settings(composer, overrides)
    index.check(root)
    entries = plan_entries(composer, overrides, selection.pairing(composer, words))
    for entry in entries:
        if entry.job:
            entry.job.in_zoo = True
    run_entries(entries, composer, overrides)
    return Rebuild(entries, index.update(root, cache, entries, zoo), root)
