"""The record of what the convert stage wrote, and of how that compares with the source."""

from dataclasses import asdict, dataclass, field, fields
from typing import Any, Required

from typing_extensions import TypedDict

from tfzoo.records.doubt import Doubt
from tfzoo.records.fix import Fix
from tfzoo.records.plain import Json, from_json
from tfzoo_runtime.ports import Input, Port


class VerifySection(TypedDict, total=False):
    """The keys of the manifest's `verify` that summaries and rebuilds read. It has more."""

    __pydantic_config__ = {"extra": "allow"}  # type: ignore[misc]  # noqa: RUF012
    verdict: Required[str]
    summary: Required[str]
    error: float | None
    tolerance: float | None
    inputs: str  # says what it was compared on
    constant: list[str]  # the outputs that no input changed
    fingerprint: dict[str, list[Any]]  # a few values of each output


@dataclass
class Converted:
    """The convert stage's part of a manifest. It is empty until that stage has written a result."""

    inputs: list[Input] = field(default_factory=list)
    outputs: list[Port] = field(default_factory=list)
    preparation: str | None = None  # says how a file becomes the inputs
    fixes: list[Fix] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    doubts: list[Doubt] = field(default_factory=list)
    precision: str | None = None
    verify: VerifySection | None = None
    sections: dict[str, Any] = field(default_factory=dict)  # a target's own, by their key
    provisional: bool = False  # another try might do better, so the cache must not keep it

    def to_json(self) -> Json:
        """Returns keys for the top level of a manifest."""
        data = asdict(self)
        sections = data.pop("sections")
        del data["provisional"]
        for doubt in data["doubts"]:
            del doubt["alternatives"]  # its cure lists them
        for key in ("precision", "preparation"):
            if data[key] is None:
                del data[key]
        return data | sections

    @classmethod
    def from_json(cls, data: Json) -> "Converted":
        own_keys = {each.name for each in fields(cls)}
        sections = {key: value for key, value in data.items() if key not in own_keys}
        return from_json(cls, data | {"sections": sections})
