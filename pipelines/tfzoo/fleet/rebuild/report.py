"""Renders a rebuild as one HTML page, with no script and nothing to fetch."""

from collections import defaultdict
from pathlib import Path
from typing import Literal, NamedTuple
from urllib.parse import quote

import jinja2

from tfzoo import console
from tfzoo.fleet.rebuild.records import CellRecord, Figures, Index, Timing
from tfzoo.records.accuracy import PAGE
from tfzoo.records.doubt import Doubt
from tfzoo.targets import registry as targets
from tfzoo.targets.base import Highlight

_CHART_WIDTH, _CHART_HEIGHT, _CHART_MARGIN = 160, 36, 4


class _ShownCell(CellRecord):
    """A cell, with the id of its section on the page."""

    anchor: str

    @property
    def state(self) -> Literal["good", "flagged", "failed"]:
        if not self.ok:
            return "failed"
        return "flagged" if self.flags else "good"


class _ChartPoint(NamedTuple):
    x: float
    y: float
    timing: Timing


def render(index: Index) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        size=console.size, chart=_chart, link=_link, moment=_moment, highlights=_highlights
    )
    cells = [
        _ShownCell(**dict(cell), anchor=f"cell-{number}") for number, cell in enumerate(index.cells)
    ]
    return environment.get_template("report.html.jinja").render(
        index=index,
        cells=cells,
        troubles=_troubles(cells),
        models=list(dict.fromkeys(cell.model for cell in cells)),
        targets=list(dict.fromkeys(cell.target for cell in cells)),
        cell_at={(cell.model, cell.target): cell for cell in cells},
        doubts=_doubts(cells),
        page=PAGE,
        legends=[section.legend for section in targets.sections()],
    )


def _troubles(cells: list[_ShownCell]) -> list[list[_ShownCell]]:
    """Groups a model's targets that have the same trouble, with failures before flags."""
    groups = defaultdict(list)
    for state in ("failed", "flagged"):
        for cell in cells:
            if cell.state == state:
                details = tuple(flag.detail for flag in cell.flags)
                groups[cell.model, cell.error, details].append(cell)
    return list(groups.values())


def _doubts(cells: list[_ShownCell]) -> dict[tuple[str, Doubt], list[_ShownCell]]:
    """Returns the cells that have each doubt of each model, as most hold for all its targets."""
    groups = defaultdict(list)
    for cell in cells:
        for doubt in cell.last_good.doubts if cell.last_good else ():
            groups[cell.model, doubt].append(cell)
    return groups


def _highlights(figures: Figures) -> list[Highlight]:
    """Returns what the result's target says of it."""
    return targets.highlights(figures.model_extra or {})


def _link(path: str) -> str:
    return "./" + quote(path, errors="replace")


def _moment(timestamp: str) -> str:
    return f"{timestamp[:10]} {timestamp[11:16]} UTC"


def _chart(history: list[Timing]) -> list[_ChartPoint]:
    """Returns the latencies as points of a small chart whose floor is zero."""
    timings = [timing for timing in history if timing.median_ms]
    slowest = max((timing.median_ms for timing in timings), default=1)
    pixels_per_run = (_CHART_WIDTH - 2 * _CHART_MARGIN) / max(len(timings) - 1, 1)
    pixels_per_ms = (_CHART_HEIGHT - 2 * _CHART_MARGIN) / slowest
    return [
        _ChartPoint(
            round(_CHART_MARGIN + number * pixels_per_run, 1),
            round(_CHART_HEIGHT - _CHART_MARGIN - timing.median_ms * pixels_per_ms, 1),
            timing,
        )
        for number, timing in enumerate(timings)
    ]
