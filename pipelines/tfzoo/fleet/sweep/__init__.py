"""Many jobs from one command line, each of which fails alone."""

from collections.abc import Sequence

from tfzoo.compose.composer import Composer
from tfzoo.compose.overrides import is_for_hydra
from tfzoo.fleet.sweep.cells import Cell, plan_cells
from tfzoo.fleet.sweep.launch import launch
from tfzoo.fleet.sweep.table import show

__all__ = ["Cell", "run", "show"]


def run(composer: Composer, words: Sequence[str]) -> list[Cell]:
    cells = plan_cells(composer, words)
    launch([cell for cell in cells if cell.job], composer, list(filter(is_for_hydra, words)))
    return cells
