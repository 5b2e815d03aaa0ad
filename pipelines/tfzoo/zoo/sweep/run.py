"""Runs a whole sweep."""

from collections.abc import Sequence

from tfzoo.compose.composer import Composer
from tfzoo.compose.overrides import is_for_hydra
from tfzoo.zoo.sweep.cells import Cell, plan_cells
from tfzoo.zoo.sweep.launch import launch


def sweep(composer: Composer, words: Sequence[str]) -> list[Cell]:
    """Runs every job that the words expand to, and returns the cells with their manifests."""
    cells = plan_cells(composer, words)
    run_cells(cells, composer, words)
    return cells


def run_cells(cells: list[Cell], composer: Composer, words: Sequence[str]) -> None:
    """Fills in the cells' manifests, with the launcher that the words ask for."""
    runnable = [cell for cell in cells if cell.job]
    launch(runnable, composer, hydra_words=list(filter(is_for_hydra, words)))
