"""The versions of tfzoo's code and of the tools whose output it keeps."""

import hashlib
import os
import platform
from functools import cache
from importlib import metadata
from pathlib import Path

from tfzoo.storage import paths
from tfzoo.targets import registry as targets
from tfzoo_runtime.version import __version__

_TOOLS = {
    "tensorflow": ("tensorflow-cpu", "tensorflow"),
    "keras": ("keras",),
    "openvino": ("openvino",),
    "numpy": ("numpy",),
    "protobuf": ("protobuf",),
}
# The generated definitions of TensorFlow's ops shape a result as the code does.
_CODE = (".py", ".jinja", ".binpb")


@cache
def tool_versions() -> dict[str, str | None]:
    """Returns each tool's version from its package's metadata, since importing it takes seconds."""
    versions: dict[str, str | None] = {"tfzoo": __version__}
    for tool, packages in _TOOLS.items():
        found = (each for name in packages for each in metadata.distributions(name=name))
        versions[tool] = next((each.version for each in found), None)
    for name in (*targets.optional_libraries(), "tf_keras"):
        if installed := next(iter(metadata.distributions(name=name)), None):
            versions[name] = installed.version
    return versions | {"python": platform.python_version()}


@cache
def code_digest() -> str:
    """Returns a hash of tfzoo's source, so that no edit of it meets a stale cache entry."""
    digest = hashlib.sha256()
    folders = sorted([*os.walk(paths.PACKAGE), *os.walk(paths.RUNTIME)])
    for folder, _, names in folders:
        for name in sorted(name for name in names if name.endswith(_CODE)):
            digest.update(name.encode() + Path(folder, name).read_bytes())
    return digest.hexdigest()
