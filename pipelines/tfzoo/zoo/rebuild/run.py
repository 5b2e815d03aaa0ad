"""Runs a whole rebuild."""

from dataclasses import dataclass
from pathlib import Path

from tfzoo.compose.composer import Composer
from tfzoo.zoo.rebuild import index, selection
from tfzoo.zoo.rebuild.records import Index
from tfzoo.zoo.sweep.cells import Cell, plan_cells
from tfzoo.zoo.sweep.run import run_cells


@dataclass(frozen=True)
class Rebuild:
    """A finished rebuild."""

    cells: list[Cell]
    index: Index
    root: Path


def rebuild(composer: Composer, words: list[str]) -> Rebuild:
    """Builds the models and targets that the words select, and compares with the last rebuild."""
    overrides = selection.sweep_words(composer, words)
    root, cache = selection.root_and_cache(composer, overrides)
    zoo = selection.zoo_settings(composer, overrides)
    index.check(root)
    cells = plan_cells(composer, overrides, selection.pairing(composer, words))
    for cell in cells:
        if cell.job:
            cell.job.in_zoo = True
    run_cells(cells, composer, overrides)
    return Rebuild(cells, index.update(root, cache, cells, zoo), root)
