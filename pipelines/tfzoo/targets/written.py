"""What a target tells about the result that it wrote."""

from dataclasses import dataclass, field
from typing import Any, Literal

from tfzoo.ports import Input
from tfzoo.records.fix import Fix


@dataclass
class Written:
    runtime: dict[str, Any]  # "engine" names a module of tfzoo.runtime; the rest is that module's
    inputs: list[Input]  # with the shapes that this result takes
    precision: Literal["float32", "float16"] = "float32"
    fixes: list[Fix] = field(default_factory=list)
    sections: dict[str, Any] = field(default_factory=dict)  # top-level entries of the manifest
    notes: list[str] = field(default_factory=list)  # said aloud in the summary
