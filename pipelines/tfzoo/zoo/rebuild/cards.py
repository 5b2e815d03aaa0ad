"""Gathers a card for each model of a zoo: what it is, what it takes, and how to fetch it."""

import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from tfzoo.zoo.rebuild.records import Figures, JobRecord
from tfzoo_runtime.ports import Port


class Fact(NamedTuple):
    """One row of a card."""

    title: str
    lines: tuple[str, ...]
    targets: list[str]  # for which it holds; empty where that is all of them


@dataclass(frozen=True)
class ModelCard:
    """One model, with the line that fetches each of its results."""

    model: str
    facts: list[Fact]
    pulls: list[str]


def cards(jobs: Sequence[JobRecord], zoo: str) -> list[ModelCard]:
    """Returns a card for each model that has a good result. `zoo` is the zoo's address."""
    results: dict[str, dict[str, Figures]] = {}
    for job in jobs:
        if job.last_good:
            results.setdefault(job.model, {})[job.target] = job.last_good
    return [
        ModelCard(
            model,
            [fact for title in _ROWS for fact in _facts(title, by_target)],
            [pull_line(zoo, f"{model}/{target}") for target in by_target],
        )
        for model, by_target in results.items()
    ]


def pull_line(zoo: str, name: str) -> str:
    quoted = shlex.quote(name)
    return f"tfzoo pull {shlex.quote(zoo)} {quoted} --out {quoted}"


def _facts(title: str, by_target: dict[str, Figures]) -> list[Fact]:
    """Returns one fact where the targets agree, and else one for each thing that they say."""
    sayers: dict[tuple[str, ...], list[str]] = {}
    for target, figures in by_target.items():
        if lines := tuple(filter(None, _ROWS[title](figures))):
            sayers.setdefault(lines, []).append(target)
    return [Fact(title, lines, each if len(sayers) > 1 else []) for lines, each in sayers.items()]


def _about(figures: Figures) -> list[str | None]:
    card = figures.card
    return [card.description, card.task and f"Its task is {card.task}."] if card else []


def _source(figures: Figures) -> list[str | None]:
    if (source := figures.source) is None:
        return []
    sample = "A bundled sample, which is of no use for real predictions"
    return [sample if source.sample else source.location, source.brief]


def _licence(figures: Figures) -> list[str | None]:
    if (source := figures.source) is None:
        return []
    return [source.licence or ("That of tfzoo" if source.sample else "Not stated")]


def _inputs(figures: Figures) -> list[str | None]:
    return [*map(_port, figures.card.inputs), figures.card.preparation] if figures.card else []


def _outputs(figures: Figures) -> list[str | None]:
    return [*map(_port, figures.card.outputs)] if figures.card else []


def _port(port: Port) -> str:
    if port.shape is None:
        return f"{port.tensor}, {port.dtype}"
    sizes = ", ".join("any" if size < 0 else str(size) for size in port.shape)
    return f"{port.tensor}, {port.dtype} [{sizes}]"


_ROWS: dict[str, Callable[[Figures], list[str | None]]] = {
    "About": _about,
    "Source": _source,
    "Licence": _licence,
    "Inputs": _inputs,
    "Outputs": _outputs,
    "Doubts": lambda figures: [doubt.text for doubt in figures.doubts],
}
