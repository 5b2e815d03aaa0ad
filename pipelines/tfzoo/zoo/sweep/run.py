"""Runs a whole sweep."""

from collections.abc import Sequence

from tfzoo.compose.composer import Composer
from tfzoo.compose.overrides import is_for_hydra
from tfzoo.zoo.sweep.entries import SweepEntry, plan_entries
from tfzoo.zoo.sweep.launch import launch


def sweep(composer: Composer, words: Sequence[str]) -> list[SweepEntry]:
    """Runs every job that the words expand to, and returns the entries with their manifests."""
    entries = plan_entries(composer, words)
    run_entries(entries, composer, words)
    return entries


def run_entries(entries: list[SweepEntry], composer: Composer, words: Sequence[str]) -> None:
    """Fills in the entries' manifests, with the launcher that the words ask for."""
    runnable = [entry for entry in entries if entry.job]
    launch(runnable, composer, hydra_words=list(filter(is_for_hydra, words)))
