"""Cache keys: the inputs' content, the config that a stage reads, and the code's version."""

import hashlib
import os
import platform
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING, Any

import tfzoo
from tfzoo.cache import Cache, fingerprint
from tfzoo.config.schema import Config

if TYPE_CHECKING:
    from tfzoo.sources.checkpoint.locate import Source

_TOOLS = {
    "tensorflow": ("tensorflow-cpu", "tensorflow"),
    "openvino": ("openvino",),
    "numpy": ("numpy",),
    "protobuf": ("protobuf",),
}
_NOT_READ_AFTER_DOWNLOAD = ("source", "sample", "description")


@cache
def tool_versions() -> dict[str, str | None]:
    """Read from the packages' metadata, since importing them takes seconds."""
    versions: dict[str, str | None] = {"tfzoo": tfzoo.__version__}
    for tool, packages in _TOOLS.items():
        found = (each for name in packages for each in metadata.distributions(name=name))
        versions[tool] = next((each.version for each in found), None)
    return versions | {"python": platform.python_version()}


@cache
def code_digest() -> str:
    digest = hashlib.sha256()
    for file in sorted(Path(tfzoo.__file__).parent.rglob("*.py")):
        digest.update(file.name.encode() + file.read_bytes())
    return digest.hexdigest()


@dataclass(frozen=True)
class Keys:
    frozen: str  # restore, fix and freeze, which all targets share
    converted: str
    benchmark: str


def keys_of(config: Config, source: "Source", store: Cache) -> Keys:
    def with_files(settings: dict[str, Any]) -> list[Any]:
        return [settings, [store.digest(file) for file in _named_files(settings, source.folder)]]

    model = {k: v for k, v in asdict(config.model).items() if k not in _NOT_READ_AFTER_DOWNLOAD}
    roles = [path and Path(path).name for path in (source.graph, source.weights)]
    content = sorted((file.name, store.digest(file)) for file in source.files)
    frozen = fingerprint([roles, content, with_files(model), code_digest(), tool_versions()])
    target, verify = with_files(asdict(config.target)), with_files(asdict(config.verify))
    # Which tools a target can call depends on the platform.
    converted = fingerprint([frozen, target, verify, platform.system(), platform.machine()])
    machine = [platform.node(), os.cpu_count()]
    return Keys(frozen, converted, fingerprint([converted, asdict(config.benchmark), machine]))


def _named_files(value: Any, beside: Path) -> Iterator[Path]:
    """Each file that a setting names, from the working directory or from the checkpoint's."""
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _named_files(item, beside)
    elif isinstance(value, str):
        # Unlike Path's, this test takes any text, however long.
        yield from filter(os.path.isfile, dict.fromkeys([Path(value), beside / value]))
