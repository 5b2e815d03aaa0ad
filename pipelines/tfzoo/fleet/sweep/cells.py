"""A sweep's jobs, each with a folder of its own."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tfzoo.cache import fingerprint
from tfzoo.compose.composer import Composer
from tfzoo.compose.overrides import GROUPS, key_of
from tfzoo.errors import TfzooError
from tfzoo.pipeline.job import Job, name_of, plan
from tfzoo.storage import folder_name
from tfzoo.targets import registry as targets


@dataclass
class Cell:
    model: str
    target: str  # with the values of any other swept keys
    job: Job | None = None  # None where the config does not compose
    manifest: dict[str, Any] = field(default_factory=dict)

    @property
    def ok(self) -> bool:
        return self.manifest.get("status") == "ok"

    def fail(self, message: str) -> None:
        self.manifest = {"status": "failed", "error": message}


def plan_cells(composer: Composer, words: Sequence[str]) -> list[Cell]:
    jobs = list(dict.fromkeys(map(tuple, composer.expand(words))))
    swept = {key_of(each[0]) for each in zip(*jobs, strict=True) if len(set(each)) > 1}
    cells = [_cell(composer, job, swept) for job in jobs]

    def place(cell: Cell) -> str:  # some file systems ignore case
        return str(cell.job.out if cell.job else Path(cell.model, cell.target)).lower()

    shared = Counter(map(place, cells))
    return [
        _cell(composer, job, swept, unique=True) if shared[place(cell)] > 1 else cell
        for job, cell in zip(jobs, cells, strict=True)
    ]


def _cell(composer: Composer, words: Sequence[str], swept: set[str], unique: bool = False) -> Cell:
    values = {key_of(word): word.partition("=")[2].strip("'\"") for word in words}
    variant = ""
    for key, value in values.items():
        if key == "checkpoint" and key in swept:
            variant += f"-{name_of(value)}" if "model" in values else ""
        elif key in swept and key not in (*GROUPS, "out"):
            variant += f"-{key.rpartition('.')[2]}-{folder_name(value)}"
    if unique or len(variant) > 100:
        chosen = [(key, value) for key, value in values.items() if key in swept]
        variant = f"{variant[:100]}-{fingerprint(chosen)[:8]}"
    try:
        job = plan(composer.compose(words), variant)
    except TfzooError as error:
        model = values.get("model") or name_of(values.get("checkpoint", "/"))
        cell = Cell(model, values.get("target", targets.DEFAULT) + variant)
        cell.fail(str(error))
        return cell
    return Cell(job.model, job.target + variant, job)
