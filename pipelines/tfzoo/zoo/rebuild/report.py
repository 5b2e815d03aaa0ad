"""Renders a rebuild as one HTML page, with no script and nothing to fetch."""

from collections import defaultdict
from pathlib import Path
from typing import Literal, NamedTuple
from urllib.parse import quote

from tfzoo.display import console
from tfzoo.display.templates import environment_for
from tfzoo.records.doubt import Doubt
from tfzoo.targets import registry as targets
from tfzoo.targets.base import Highlight
from tfzoo.zoo.rebuild import cards, trade_offs
from tfzoo.zoo.rebuild.records import Figures, Index, JobRecord, Scoring, Timing

_CHART_WIDTH, _CHART_HEIGHT, _CHART_MARGIN = 160, 36, 4


class _ShownJob(JobRecord):
    """A job, with the id of its section on the page."""

    anchor: str

    @property
    def state(self) -> Literal["good", "flagged", "failed"]:
        if not self.ok:
            return "failed"
        return "flagged" if self.flags else "good"


class _ChartPoint(NamedTuple):
    x: float
    y: float
    caption: str


def render(index: Index) -> str:
    """Returns the page. Its `tfzoo pull` lines name the zoo's URL, where that is known."""
    environment = environment_for(Path(__file__).parent, html=True)
    environment.filters.update(
        size=console.size,
        latency_chart=_latency_chart,
        accuracy_chart=_accuracy_chart,
        comparable=_comparable,
        link=_link,
        moment=_moment,
        highlights=_highlights,
    )
    jobs = [
        _ShownJob(**dict(job), anchor=f"cell-{number}") for number, job in enumerate(index.cells)
    ]
    return environment.get_template("report.html.jinja").render(
        index=index,
        jobs=jobs,
        troubles=_troubles(jobs),
        models=list(dict.fromkeys(job.model for job in jobs)),
        targets=list(dict.fromkeys(job.target for job in jobs)),
        job_at={(job.model, job.target): job for job in jobs},
        doubts=_doubts(jobs),
        trade_offs=trade_offs.bars_by_model(jobs),
        cards=cards.cards(index.known, index.url or "ZOO"),
        legends=[section.legend for section in targets.sections()],
    )


def _troubles(jobs: list[_ShownJob]) -> list[list[_ShownJob]]:
    """Groups a model's targets that have the same trouble, with failures before flags."""
    groups = defaultdict(list)
    for state in ("failed", "flagged"):
        for job in jobs:
            if job.state == state:
                details = tuple(flag.detail for flag in job.flags)
                groups[job.model, job.error, details].append(job)
    return list(groups.values())


def _doubts(jobs: list[_ShownJob]) -> dict[tuple[str, Doubt], list[_ShownJob]]:
    """Returns the jobs that have each doubt of each model, as most hold for all its targets."""
    groups = defaultdict(list)
    for job in jobs:
        for doubt in job.last_good.doubts if job.last_good else ():
            groups[job.model, doubt].append(job)
    return groups


def _highlights(figures: Figures) -> list[Highlight]:
    """Returns what the result's target says of it."""
    return targets.highlights(figures.model_extra or {})


def _link(path: str) -> str:
    return "./" + quote(path, errors="replace")


def _moment(timestamp: str) -> str:
    return f"{timestamp[:10]} {timestamp[11:16]} UTC"


def _latency_chart(history: list[Timing]) -> list[_ChartPoint]:
    return _chart(
        [
            (each.median_ms, f"{_moment(each.measured)}: {each.median_ms:.2f} ms")
            for each in history
            if each.median_ms
        ]
    )


def _comparable(history: list[Scoring]) -> list[Scoring]:
    """Returns the measurements that are of the last one's kind."""
    kinds = [(each.metric, each.labelled) for each in history]
    return [each for each, kind in zip(history, kinds, strict=True) if kind == kinds[-1]]


def _accuracy_chart(history: list[Scoring]) -> list[_ChartPoint]:
    return _chart(
        [
            (each.result, f"{_moment(each.measured)}, version {each.version}: {each.result:.4g}")
            for each in history
        ]
    )


def _chart(captioned: list[tuple[float, str]]) -> list[_ChartPoint]:
    """Returns the values as points of a small chart whose floor is zero."""
    highest = max((value for value, _ in captioned), default=0) or 1
    pixels_per_run = (_CHART_WIDTH - 2 * _CHART_MARGIN) / max(len(captioned) - 1, 1)
    pixels_per_unit = (_CHART_HEIGHT - 2 * _CHART_MARGIN) / highest
    return [
        _ChartPoint(
            round(_CHART_MARGIN + number * pixels_per_run, 1),
            round(_CHART_HEIGHT - _CHART_MARGIN - value * pixels_per_unit, 1),
            caption,
        )
        for number, (value, caption) in enumerate(captioned)
    ]
