"""What a target tells about the result that it wrote."""

from dataclasses import dataclass, field
from typing import Any, Literal

from tfzoo.ports import Input


@dataclass
class Written:
    runtime: dict[str, Any]  # "engine" names a module of tfzoo.runtime; the rest is that module's
    inputs: list[Input]  # with the shapes that this result takes
    precision: Literal["float32", "float16"] = "float32"
    fixes: list[dict[str, Any]] = field(default_factory=list)  # as FixReport's fields
    sections: dict[str, Any] = field(default_factory=dict)  # top-level entries of the manifest
    notes: list[str] = field(default_factory=list)  # said aloud in the summary
    device: str | None = None  # on which verification loads the result
    provisional: bool = False  # another try might give a better result, so this one is not cached
