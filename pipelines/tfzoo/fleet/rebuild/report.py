"""A rebuild as one HTML page, with no script and nothing to fetch."""

from pathlib import Path
from typing import Any
from urllib.parse import quote

import jinja2

from tfzoo import console
from tfzoo.targets import registry as targets

_CHART_WIDTH, _CHART_HEIGHT, _CHART_MARGIN = 160, 36, 4


def render(index: dict[str, Any]) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(size=console.size, chart=_chart, link=_link, moment=_moment)
    environment.filters.update(highlights=targets.highlights)
    cells = [
        cell | {"anchor": f"cell-{number}", "state": _state(cell)}
        for number, cell in enumerate(index["cells"])
    ]
    return environment.get_template("report.html.jinja").render(
        index=index,
        cells=cells,
        legends=[section.legend for section in targets.sections()],
        troubles=_troubles(cells),
        models=list(dict.fromkeys(cell["model"] for cell in cells)),
        targets=list(dict.fromkeys(cell["target"] for cell in cells)),
        at={(cell["model"], cell["target"]): cell for cell in cells},
    )


def _state(cell: dict[str, Any]) -> str:
    if cell["status"] != "ok":
        return "failed"
    return "flagged" if cell["flags"] else "good"


def _troubles(cells: list[dict[str, Any]]) -> list[list[dict[str, Any]]]:
    """Failures first. A model's targets that have the same trouble are told together."""
    groups: dict[str, list[dict[str, Any]]] = {}
    for state in ("failed", "flagged"):
        for cell in (cell for cell in cells if cell["state"] == state):
            groups.setdefault(repr([cell["model"], cell["error"], cell["flags"]]), []).append(cell)
    return list(groups.values())


def _link(path: str) -> str:
    return "./" + quote(path, errors="replace")


def _moment(timestamp: str) -> str:
    return f"{timestamp[:10]} {timestamp[11:16]} UTC"


def _chart(history: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The latencies as points of a small chart whose floor is zero."""
    points = [point for point in history if point["median_ms"]]
    top = max((point["median_ms"] for point in points), default=1)
    step = (_CHART_WIDTH - 2 * _CHART_MARGIN) / max(len(points) - 1, 1)
    rise = (_CHART_HEIGHT - 2 * _CHART_MARGIN) / top
    return [
        point
        | {
            "x": round(_CHART_MARGIN + number * step, 1),
            "y": round(_CHART_HEIGHT - _CHART_MARGIN - point["median_ms"] * rise, 1),
        }
        for number, point in enumerate(points)
    ]
